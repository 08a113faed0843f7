#pragma once

#include <type_traits>

namespace kinegraph {

/// Calls `visitor(name, member)` for each member that a layer or a settings struct lists in `visit`, which
/// is either `void visit(this auto& self, auto&& f)` or `static void visit(auto& self, auto&& f)`.
template <class T>
void visit_members(T& object, auto&& visitor) {
  if constexpr (requires { object.visit(visitor); }) {
    object.visit(visitor);
  } else {
    std::remove_const_t<T>::visit(object, visitor);
  }
}

/// Gives a settings struct the values that its keys take when a model file omits them. A struct lists these
/// frozen defaults in `set_frozen_defaults`, and they never change, so its ordinary defaults can. A new key's
/// frozen default is the value that reproduces the behaviour from before the key existed.
template <class T>
void apply_frozen_defaults(T& settings) {
  if constexpr (requires { settings.set_frozen_defaults(); }) settings.set_frozen_defaults();
}

}  // namespace kinegraph
