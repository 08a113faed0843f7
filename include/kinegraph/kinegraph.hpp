#pragma once

// All that a program needs to recognise signs. Training is in kinegraph/train/train.hpp.

#include "kinegraph/infer/recognizer.hpp"
#include "kinegraph/infer/stream.hpp"
