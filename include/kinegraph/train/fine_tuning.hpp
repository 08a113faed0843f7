#pragma once

#include "kinegraph/io/model_file.hpp"

namespace kinegraph {

namespace detail {

using NamedParameters = std::vector<std::pair<std::string, Parameter<float>*>>;

inline void load_pretrained_weights(const Path& path, const NamedParameters& parameters, Index blank_count,
                                    const Description& description) {
  TensorFile file = read_safetensors(path);
  with_error_context(path, [&] {
    require_valid_checksum(file);
    const Description pretrained = parse_description(file);
    require(pretrained.architecture == description.architecture, "the model is {}, expected {}",
            pretrained.architecture, description.architecture);
    require(pretrained.skeleton == description.skeleton, "the model's skeleton is {}, expected {}",
            pretrained.skeleton.name, description.skeleton.name);

    std::map<std::string, Index> pretrained_rows;
    for (Index i = 0; i < std::ssize(pretrained.vocabulary); ++i)
      pretrained_rows[pretrained.vocabulary[i]] = blank_count + i;
    const auto load_parameter = [&](const std::string& name, Parameter<float>& parameter) {
      if (!name.contains("head.")) return extract_tensor(file, name, parameter.value);
      Dimensions shape = get_dimensions(parameter.value);
      const Index width = parameter.size() / shape[0];
      shape[0] = blank_count + std::ssize(pretrained.vocabulary);
      auto rows = make_filled_tensor<float>(shape, 0);
      extract_tensor(file, name, rows);
      std::copy_n(rows.data(), blank_count * width, parameter.data());
      for (Index i = 0; i < std::ssize(description.vocabulary); ++i) {
        const auto row = pretrained_rows.find(description.vocabulary[i]);
        if (row != pretrained_rows.end())
          std::copy_n(rows.data() + row->second * width, width, parameter.data() + (blank_count + i) * width);
      }
    };
    for (const auto& [name, parameter] : parameters) load_parameter(name, *parameter);
    require_no_unused_tensors(file);
  });
}

}  // namespace detail

/// Loads the weights at `path`, whose vocabulary may differ, into `model`. In the output layer, a word in
/// both vocabularies keeps its pretrained row, and a new word keeps its random initialisation.
template <Model M>
void load_pretrained_weights(const Path& path, M& model, const Description& description) {
  detail::NamedParameters parameters;
  for_each_parameter(model, [&](const std::string& name, Parameter<float>& parameter) {
    parameters.emplace_back(name, &parameter);
  });
  detail::load_pretrained_weights(path, parameters, SentenceModel<M> ? 1 : 0, description);
}

}  // namespace kinegraph
