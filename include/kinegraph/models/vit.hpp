#pragma once

// The vision transformer (Dosovitskiy et al., 2021), on windows of frames: the RGB view of the continuous
// paper.

#include "kinegraph/layers/encoder.hpp"
#include "kinegraph/layers/patch_embedding.hpp"
#include "kinegraph/models/model.hpp"

namespace kinegraph {

/// The defaults are small enough to train end to end.
struct VitConfig {
  Index patch = 16, width = 96, layers = 2, heads = 3, expansion = 2;
  double epsilon = 1e-12;

  void visit(this auto& self, auto&& f) {
    f("patch", self.patch);
    f("width", self.width);
    f("layers", self.layers);
    f("heads", self.heads);
    f("expansion", self.expansion);
    f("epsilon", self.epsilon);
  }

  void set_frozen_defaults() {
    *this = {.patch = 16, .width = 96, .layers = 2, .heads = 3, .expansion = 2, .epsilon = 1e-12};
  }

  const VitConfig& validate(Index image_size) const {
    require_width(width);
    require_in_range("the image size", image_size, 1, 1024);
    require_in_range("patch", patch, 1, image_size);
    require(image_size % patch == 0, "image size {} is not divisible by patch size {}", image_size, patch);
    require_in_range("layers", layers, 1, 48);
    return *this;
  }
};

/// [clips, frames, 1, image x image x 3] to [clips, windows, 1, width]: the class token of each window.
template <class T>
struct Vit {
  using Scalar = T;
  using Block = EncoderLayer<T, Nonlinearity::gelu>;
  PatchEmbedding<T> embeddings;
  Encoder<T, Nonlinearity::gelu> encoder;

  Vit(Index image_size, WindowPool<T> windows, const VitConfig& config = {})
      : embeddings(image_size, config.validate(image_size).patch, windows, config.width),
        encoder({config.width, config.layers, config.heads, config.expansion, 0, true, 0, config.epsilon}) {}

  struct Cache {
    PatchEmbedding<T>::Cache embeddings;
    std::vector<typename Block::Cache> blocks;
    Shape token_shape;
    LayerNorm<T>::Cache norm;
  };

  /// Tokens do not interact after the last attention, so only the class token is computed from there on.
  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    const auto& blocks = encoder.layers.layers;
    const Clips windows = embeddings.get_window_ranges(x.clips, context);
    x = embeddings.forward(std::move(x), context, inner(cache, &Cache::embeddings));
    if (cache) cache->blocks.resize(blocks.size());
    if (cache) cache->token_shape = x;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      auto* block_cache = cache ? &cache->blocks[i] : nullptr;
      x = blocks[i].attention.forward(std::move(x), context, inner(block_cache, &Block::Cache::attention));
      if (i + 1 == blocks.size()) {
        auto class_tokens = context.make<T>(x.with_clips(windows));
        for (Index w = 0; w < class_tokens.frames(); ++w)
          std::copy_n(x.frame(x.clips[w].begin), x.channels, class_tokens.frame(w));
        x = std::move(class_tokens);
      }
      x = blocks[i].feed_forward.forward(std::move(x), context,
                                         inner(block_cache, &Block::Cache::feed_forward));
    }
    return encoder.norm->forward(std::move(x), context, inner(cache, &Cache::norm));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Vit& grad) const {
    const auto& blocks = encoder.layers.layers;
    dy = encoder.norm->backward(std::move(dy), context, cache.norm, *grad.encoder.norm);
    for (std::size_t i = blocks.size(); i-- > 0;) {
      Block& block_grad = grad.encoder.layers.layers[i];
      dy = blocks[i].feed_forward.backward(std::move(dy), context, cache.blocks[i].feed_forward,
                                           block_grad.feed_forward);
      if (i + 1 == blocks.size()) {
        auto d_tokens = context.zeros<T>(cache.token_shape);
        for (Index w = 0; w < dy.frames(); ++w)
          std::copy_n(dy.frame(w), dy.channels, d_tokens.frame(d_tokens.clips[w].begin));
        dy = std::move(d_tokens);
      }
      dy = blocks[i].attention.backward(std::move(dy), context, cache.blocks[i].attention,
                                        block_grad.attention);
    }
    return embeddings.backward(std::move(dy), context, cache.embeddings, grad.embeddings);
  }

  void visit(this auto& self, auto&& f) {
    f("embeddings", self.embeddings);
    f("encoder", self.encoder);
  }
};

}  // namespace kinegraph
