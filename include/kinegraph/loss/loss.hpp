#pragma once

#include "kinegraph/core/context.hpp"

namespace kinegraph {

/// A batch's loss and its gradient with respect to the logits, which is the input of the backward pass.
template <class T>
struct Loss {
  double value = 0;
  Activation<T> gradient;
};

}  // namespace kinegraph
