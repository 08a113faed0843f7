#pragma once

// The class `Network`, without the models. Its member templates are defined in network.hpp.

#include <memory>

#include "kinegraph/core/array_view.hpp"
#include "kinegraph/core/function_ref.hpp"
#include "kinegraph/core/target.hpp"
#include "kinegraph/io/description.hpp"

namespace kinegraph {

template <class T>
class Activation;
struct AllModels;
struct BuiltInModels;
struct Context;
struct TensorFile;

/// A model of any architecture, for inference only, with its description. Copies share the weights.
class Network {
 public:
  /// `M` must satisfy `Model`.
  template <class M>
  Network(M model, Description description);

  /// Opens a model file or a checkpoint, whose architecture must be in the catalogue.
  template <class Models = BuiltInModels>
  static Network load(const Path& path, const Target& target = {get_default_thread_count()});

  const Description& description() const { return *description_; }
  Index parameters() const { return parameter_count_; }
  bool is_for_sentences() const { return for_sentences_; }

  /// Runs a batch in evaluation mode, and calls `consume(clip, logits)` for each clip, where the logits are
  /// [steps, classes]. Clips pass in groups that fit in cache, so memory does not grow with the batch.
  void run(const Activation<float>& x, Context& context,
           FunctionRef<void(Index, Matrix<const float>)> consume) const;

  /// The bare network, with no preprocessing: [batch, frames, joints, channels] to a `Tensor<float>` of
  /// [batch, classes], or of [batch, steps, classes] for sentences.
  auto logits(const ArrayView& array, Context& context) const;

 private:
  using Forward = Activation<float> (*)(const void* model, Activation<float>, Context&);

  template <class M>
  static Network from_file(TensorFile& file, Description&& description, const Target& target);
  template <class M>
  static Network take_ownership(M* model, Description&& description);

  Network(std::shared_ptr<const void> model, Forward forward, Index parameter_count, bool for_sentences,
          Description&& description);

  std::shared_ptr<const void> model_;
  Forward forward_;
  Index parameter_count_;
  bool for_sentences_;
  std::shared_ptr<const Description> description_;
};

}  // namespace kinegraph
