// Composes a model from the library's layers, trains it with the library's loop, saves it and reloads it.
// usage: own_model [MODEL_FILE]
#include <iostream>
#include <kinegraph/data/synthetic.hpp>
#include <kinegraph/infer/evaluate.hpp>
#include <kinegraph/train/train.hpp>

namespace kg = kinegraph;

/// A graph convolution, a linear layer over the concatenated joints, and the mean over time.
template <class T>
struct Tiny {
  using Scalar = T;
  static constexpr const char* kName = "tiny";

  /// The hyperparameters, which the model file stores.
  struct Config {
    kg::Index width = 8, hidden = 64;
    void visit(this auto& self, auto&& f) {
      f("width", self.width);
      f("hidden", self.hidden);
    }
  };

  kg::MultiScaleGcn<T> gcn;
  kg::Linear<T> merge;
  kg::BatchNorm<T> norm;
  kg::GlobalPool<T> pool;
  kg::Linear<T> head;

  Tiny(const kg::Interface& data, const Config& config)
      : gcn(data.graph, data.channels, config.width, /*scales=*/2),
        merge(data.graph.vertices * config.width, config.hidden),
        norm(config.hidden, kg::Relu::yes),
        head(config.hidden, data.classes) {}

  struct Cache {
    typename kg::MultiScaleGcn<T>::Cache gcn;
    typename kg::Linear<T>::Cache merge, head;
    typename kg::BatchNorm<T>::Cache norm;
    typename kg::GlobalPool<T>::Cache pool;
  };

  /// [clips, frames, joints, channels] to logits [clips, 1, 1, classes]
  kg::Activation<T> forward(kg::Activation<T> x, kg::Context& context, Cache* cache = nullptr) const {
    x = gcn.forward(std::move(x), context, kg::inner(cache, &Cache::gcn));
    x = merge.forward(std::move(x).with_joints(1), context, kg::inner(cache, &Cache::merge));
    x = norm.forward(std::move(x), context, kg::inner(cache, &Cache::norm));
    x = pool.forward(std::move(x), context, kg::inner(cache, &Cache::pool));
    return head.forward(std::move(x), context, kg::inner(cache, &Cache::head));
  }

  /// The same layers in reverse order.
  kg::Activation<T> backward(kg::Activation<T> dy, kg::Context& context, const Cache& cache,
                             Tiny& grad) const {
    dy = head.backward(std::move(dy), context, cache.head, grad.head);
    dy = pool.backward(std::move(dy), context, cache.pool, grad.pool);
    dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    dy = merge.backward(std::move(dy), context, cache.merge, grad.merge).with_joints(gcn.graphs.joints());
    return gcn.backward(std::move(dy), context, cache.gcn, grad.gcn);
  }

  void visit(this auto& self, auto&& f) {
    f("gcn", self.gcn);
    f("merge", self.merge);
    f("norm", self.norm);
    f("head", self.head);
  }
};

int main(int argc, char** argv) {
  const kg::Path file = argc > 1 ? argv[1] : "tiny.safetensors";
  kg::Settings settings{.training = {.epochs = 30}};
  kg::train<Tiny<float>>(kg::synthetic_signs(/*sign_count=*/10, /*take_count=*/10, /*seed=*/1), settings,
                         {.out = file});

  const auto network = kg::Network::load<kg::Catalogue<Tiny<float>>>(file);
  const double top1 = kg::evaluate(network, kg::synthetic_signs(10, 10, 2)).top1();
  std::cout << "top-1 on new takes of the synthetic signs: " << 100 * top1 << "%\n";
  return top1 > 0.9 ? 0 : 1;
}
