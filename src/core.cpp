// The definitions that inference needs, apart from the models.

#include "kinegraph/core/array_view-inl.hpp"
#include "kinegraph/core/error-inl.hpp"
#include "kinegraph/graph/graph-inl.hpp"
#include "kinegraph/graph/skeleton-inl.hpp"
#include "kinegraph/infer/network-inl.hpp"
#include "kinegraph/infer/recognizer-inl.hpp"
#include "kinegraph/infer/stream-inl.hpp"
#include "kinegraph/io/description-inl.hpp"
#include "kinegraph/keypoints/clip_format-inl.hpp"
#include "kinegraph/preprocess/preprocessing-inl.hpp"
