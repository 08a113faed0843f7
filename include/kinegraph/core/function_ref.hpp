#pragma once

namespace kinegraph {

template <class Signature>
class FunctionRef;

/// A non-owning reference to a callable. Unlike std::function it never allocates, and unlike a template
/// parameter it lets the function that takes it be compiled once.
template <class... Arguments>
class FunctionRef<void(Arguments...)> {
 public:
  template <class F>
  FunctionRef(const F& function)
      : callable_(&function), invoke_([](const void* callable, Arguments... arguments) {
          (*static_cast<const F*>(callable))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { invoke_(callable_, arguments...); }

 private:
  const void* callable_;
  void (*invoke_)(const void*, Arguments...);
};

}  // namespace kinegraph
