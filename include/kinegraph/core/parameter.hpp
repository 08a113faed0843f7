#pragma once

// A layer lists its members once, in a function that serves both const and non-const layers:
//
//   void visit(this auto& self, auto&& f) { f("weight", self.weight); f("norm", self.norm); }
//
// A member is a Parameter, a layer, or an optional or a vector of either. An empty name adds no component to
// the tensor names. Saving, loading, optimisers and gradient checks all traverse that list.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kinegraph/core/function_ref.hpp"
#include "kinegraph/core/random.hpp"
#include "kinegraph/core/target.hpp"
#include "kinegraph/core/tensor.hpp"
#include "kinegraph/core/visit.hpp"

namespace kinegraph {

enum class Kind {
  weight,  ///< learned, with weight decay
  bias,    ///< learned, without weight decay
  buffer,  ///< a running statistic, which has no gradient
};

/// A scope guard that limits the total element count of the parameters that this thread constructs.
class ParameterLimit {
 public:
  explicit ParameterLimit(std::int64_t max_element_count)
      : previous_remaining_(std::exchange(remaining_, static_cast<double>(max_element_count))) {}
  ParameterLimit(const ParameterLimit&) = delete;
  ParameterLimit& operator=(const ParameterLimit&) = delete;
  ~ParameterLimit() { remaining_ = previous_remaining_; }

  /// Subtracts the element count of `dimensions` from the limit, and throws if that exceeds it.
  static Dimensions reserve_elements(Dimensions dimensions) {
    remaining_ -= std::ranges::fold_left(dimensions, 1.0, std::multiplies());
    if (remaining_ < 0)
      fail("the model's sizes are too large for its file, at a tensor of shape {}", format_shape(dimensions));
    return dimensions;
  }

 private:
  static inline thread_local double remaining_ = INFINITY;
  double previous_remaining_;
};

template <class T>
struct Parameter {
  using Scalar = T;

  Tensor<T> value;
  Kind kind = Kind::weight;
  double init_bound = 0;  ///< `initialise` draws from [-init_bound, init_bound); 0 keeps the constant

  Parameter(Tensor<T> initial_value, Kind parameter_kind, double bound = 0)
      : value(std::move(initial_value)), kind(parameter_kind), init_bound(bound) {}
  // Out of line, because a model's special member functions call these hundreds of times.
  [[gnu::noinline]] Parameter(const Parameter&) = default;
  [[gnu::noinline]] Parameter(Parameter&&) noexcept = default;
  [[gnu::noinline]] Parameter& operator=(const Parameter&) = default;
  [[gnu::noinline]] Parameter& operator=(Parameter&&) noexcept = default;
  [[gnu::noinline]] ~Parameter() = default;

  /// PyTorch's default initialisation: uniform, with the bound 1 / sqrt(`fan_in`).
  [[gnu::noinline]] static Parameter random(const Dimensions& dimensions, Kind kind, Index fan_in) {
    return {make_filled_tensor<T>(ParameterLimit::reserve_elements(dimensions), 0), kind,
            1 / std::sqrt(static_cast<double>(fan_in))};
  }
  [[gnu::noinline]] static Parameter constant(const Dimensions& dimensions, Kind kind, T initial_value) {
    return {make_filled_tensor<T>(ParameterLimit::reserve_elements(dimensions), initial_value), kind};
  }

  T* data() { return value.data(); }
  const T* data() const { return value.data(); }
  Index size() const { return static_cast<Index>(value.size()); }
  decltype(auto) operator[](auto i) { return at(data(), i); }
  decltype(auto) operator[](auto i) const { return at(data(), i); }
};

namespace detail {

/// Traverses a layer in post-order. It is the only visitor type that a layer's `visit` is instantiated with.
template <class T>
class ParameterVisitor {
 public:
  using Callback = FunctionRef<void(const std::string&, Parameter<T>&)>;

  /// Calls `callback` for each parameter, and prepares each layer if `target` is not null.
  ParameterVisitor(Callback callback, const Target* target) : callback_(callback), target_(target) {}

  template <class Member>
  KINEGRAPH_COLD void operator()(const char* key, Member& member) {
    const std::size_t prefix_length = push_name(key);
    if constexpr (requires { member.has_value(); }) {
      if (member) (*this)("", *member);
    } else if constexpr (requires { member.begin(); }) {
      for (std::size_t i = 0; i < member.size(); ++i) (*this)(text(i).c_str(), member[i]);
    } else if constexpr (requires { member.kind; }) {
      callback_(name_, member);
    } else {
      visit_members(member, *this);
      if constexpr (requires { member.prepare(*target_); }) {
        if (target_) member.prepare(*target_);
      }
    }
    name_.erase(prefix_length);
  }

 private:
  [[gnu::noinline]] std::size_t push_name(std::string_view key) {
    const std::size_t prefix_length = name_.size();
    if (prefix_length > 0 && !key.empty() && !name_.ends_with('_')) name_ += '.';  // not in "in_proj_weight"
    name_ += key;
    return prefix_length;
  }

  Callback callback_;
  const Target* target_;
  std::string name_;
};

}  // namespace detail

/// Calls `f(name, parameter)` for each of a layer's parameters. Names are PyTorch's.
template <class Layer>
void for_each_parameter(Layer& layer, const auto& f) {
  using T = Layer::Scalar;
  using QualifiedParameter = std::conditional_t<std::is_const_v<Layer>, const Parameter<T>, Parameter<T>>;
  const auto callback = [&](const std::string& name, QualifiedParameter& parameter) { f(name, parameter); };
  detail::ParameterVisitor<T>(callback, nullptr)("", const_cast<std::remove_const_t<Layer>&>(layer));
}

/// Returns the parameters in traversal order. An index refers to the same tensor in a layer and its gradient.
template <class Layer>
auto collect_parameters(Layer& layer) {
  using MutableParameter = Parameter<typename Layer::Scalar>;
  std::vector<std::conditional_t<std::is_const_v<Layer>, const MutableParameter, MutableParameter>*>
      parameters;
  for_each_parameter(layer, [&](const std::string&, auto& parameter) { parameters.push_back(&parameter); });
  return parameters;
}

/// Returns the number of trainable values.
Index count_parameters(const auto& layer) {
  Index count = 0;
  for (const auto* parameter : collect_parameters(layer)) {
    if (parameter->kind != Kind::buffer) count += parameter->size();
  }
  return count;
}

/// Recomputes the kernels' derived data, such as packed weights. Call it after any change to the parameters.
template <class Layer>
void prepare(Layer& layer, const Target& target = {}) {
  using T = Layer::Scalar;
  detail::ParameterVisitor<T>([](const std::string&, Parameter<T>&) {}, &target)("", layer);
}

/// Draws the initial weights of a new layer, and prepares it.
template <class Layer>
void initialise(Layer& layer, Random random) {
  for (auto* parameter : collect_parameters(layer)) {
    if (parameter->init_bound == 0) continue;
    for (auto& value : as_span(parameter->value)) {
      value = static_cast<Layer::Scalar>(random.symmetric(parameter->init_bound));
    }
  }
  prepare(layer);
}

/// Sets `gradient` to zero. `backward` accumulates into it.
void zero_gradients(auto& gradient) {
  for (auto* parameter : collect_parameters(gradient)) std::ranges::fill(as_span(parameter->value), 0);
}

}  // namespace kinegraph
