#pragma once

#include "kinegraph/io/model_file.hpp"
#include "kinegraph/io/vit_preprocessing.hpp"
#include "kinegraph/models/vit.hpp"

namespace kinegraph {

/// A vision transformer in Hugging Face format, such as google/vit-base-patch16-224: a directory with
/// config.json, preprocessor_config.json and model.safetensors.
class PretrainedVit {
 public:
  /// The patch weights are divided equally among a window's frames. A window of identical frames, or of one
  /// frame, therefore reproduces the pretrained model's output for that image.
  explicit PretrainedVit(const Path& directory, WindowPool<float> windows = {},
                         const Target& target = {get_default_thread_count()}) {
    require_in_range("window", windows.window, 1, 64);
    require_in_range("stride", windows.stride, 1, 64);
    const auto with_json = [&](const char* name, const auto& callback) {
      with_error_context(directory / name,
                         [&] { callback(parse_json(read_file(directory / name, kMaxHeaderBytes))); });
    };
    with_json("config.json", [&](const Json& json) { read_config(json); });
    with_json("preprocessor_config.json",
              [&](const Json& json) { pixels_ = parse_vit_preprocessing(json, pixels_.image); });

    TensorFile file = read_safetensors(directory / "model.safetensors");
    file.metadata = {{"config", write_settings(config_).dump()},
                     {"pixels", join(pixels_.mean) + join(pixels_.deviation)}};
    checksum_ = base_checksum_ = detail::compute_checksum(file);
    if (pixels_.divisor != PixelFormat().divisor || pixels_.interpolation != PixelFormat().interpolation)
      checksum_ += std::format("-{}-{}", pixels_.divisor, static_cast<int>(pixels_.interpolation));
    with_error_context(directory / "model.safetensors", [&] {
      const ParameterLimit limit(get_parameter_limit(file) +
                                 windows.window * 3 * config_.patch * config_.patch * config_.width);
      vit_.emplace(pixels_.image, windows, config_);
      TensorFile converted = convert_state_dict(std::move(file), windows.window);
      load_state_dict(converted, *vit_, target);
    });
  }

  const Vit<float>& network() const { return *vit_; }
  /// The input size and normalisation that the model expects.
  const PixelFormat& pixels() const { return pixels_; }
  Index width() const { return config_.width; }
  const std::string& checksum() const { return checksum_; }

  /// A model whose stored checksum names no divisor and interpolation was trained with the defaults, whatever
  /// preprocessor_config.json says. Selects those if `stored_checksum` is such a checksum of these weights.
  void match_stored_checksum(const std::string& stored_checksum) {
    if (stored_checksum != base_checksum_) return;
    pixels_ = {pixels_.image, pixels_.mean, pixels_.deviation};
    checksum_ = base_checksum_;
  }

 private:
  void read_config(const Json& json) {
    require(json.value("model_type", "") == "vit", "model_type is \"{}\", expected vit",
            json.value("model_type", ""));
    require(json.value("hidden_act", "gelu") == "gelu" && detail::read_flag(json, "qkv_bias", true) &&
                json.value("num_channels", 3) == 3,
            "unsupported ViT variant, expected num_channels 3, hidden_act gelu and qkv_bias true");
    pixels_.image = detail::read_square_size(json, "image_size", 224);
    config_ = {detail::read_square_size(json, "patch_size", 16),
               json.value("hidden_size", 768),
               json.value("num_hidden_layers", 12),
               json.value("num_attention_heads", 12),
               0,
               json.value("layer_norm_eps", 1e-12)};
    config_.expansion = json.value("intermediate_size", 3072) / config_.validate(pixels_.image).width;
  }

  /// Converts the tensors to `Vit`'s names and shapes. Classifier and pooler tensors are dropped.
  TensorFile convert_state_dict(TensorFile source, Index window) const {
    const std::string prefix = source.tensors.contains("vit.layernorm.weight") ? "vit." : "";
    const Index width = config_.width, patch_area = config_.patch * config_.patch;
    TensorFile converted;
    for_each_parameter(*vit_, [&](const std::string& name, const Parameter<float>& parameter) {
      converted.tensors[name] = Tensor<float>::from_shape(get_dimensions(parameter.value));
    });
    const auto move_tensor = [&](const std::string& source_name, const std::string& target_name) {
      extract_tensor(source, prefix + source_name, converted.tensors[target_name]);
    };

    move_tensor("embeddings.cls_token", "embeddings.cls_token");
    move_tensor("embeddings.position_embeddings", "embeddings.position_embeddings");
    move_tensor("embeddings.patch_embeddings.projection.bias", "embeddings.project.bias");
    auto patches = make_filled_tensor<float>({width, 3, config_.patch, config_.patch}, 0);
    extract_tensor(source, prefix + "embeddings.patch_embeddings.projection.weight", patches);
    float* out = converted.tensors["embeddings.project.weight"].data();
    for (Index row = 0; row < width * window; ++row) {
      for (Index i = 0; i < 3 * patch_area; ++i)
        *out++ = patches.data()[(row / window * 3 + i % 3) * patch_area + i / 3] / static_cast<float>(window);
    }

    for (const std::string kind : {"weight", "bias"}) {
      move_tensor("layernorm." + kind, "encoder.norm." + kind);
      for (Index i = 0; i < config_.layers; ++i) {
        const std::string source_name = std::format("encoder.layer.{}.", i),
                          target_name = std::format("encoder.layers.{}.", i);
        for (const auto& [source_suffix, target_suffix] : {std::pair{"layernorm_before.", "norm1."},
                                                           {"layernorm_after.", "norm2."},
                                                           {"attention.output.dense.", "self_attn.out_proj."},
                                                           {"intermediate.dense.", "linear1."},
                                                           {"output.dense.", "linear2."}}) {
          move_tensor(std::format("{}{}{}", source_name, source_suffix, kind),
                      std::format("{}{}{}", target_name, target_suffix, kind));
        }
        out = converted.tensors[std::format("{}self_attn.in_proj_{}", target_name, kind)].data();
        auto projection =
            make_filled_tensor<float>(kind == "bias" ? Dimensions{width} : Dimensions{width, width}, 0);
        for (const char* name : {"query.", "key.", "value."}) {
          extract_tensor(source, std::format("{}{}attention.attention.{}{}", prefix, source_name, name, kind),
                         projection);
          out = std::copy_n(projection.data(), projection.size(), out);
        }
      }
    }
    return converted;
  }

  VitConfig config_;
  PixelFormat pixels_;
  std::string base_checksum_, checksum_;
  std::optional<Vit<float>> vit_;
};

}  // namespace kinegraph
