#pragma once

#include <vector>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

using Dimensions = std::vector<Index>;

Dimensions get_dimensions(const auto& tensor) { return {tensor.shape().begin(), tensor.shape().end()}; }

}  // namespace kinegraph
