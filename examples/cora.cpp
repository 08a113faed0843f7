// Kipf and Welling's two-layer GCN on a citation graph, with their hyperparameters.
// usage: cora FOLDER, which holds features.npy [papers, words], labels.npy, edges.npy [edges, 2], and
// split.npy, where 1 is for training, 2 for validation and 3 for the test.
#include <iostream>
#include <kinegraph/io/npy.hpp>
#include <kinegraph/loss/cross_entropy.hpp>
#include <kinegraph/models/gcn.hpp>
#include <kinegraph/train/trainer.hpp>

namespace kg = kinegraph;
using kg::Index;

namespace {

struct Split {
  std::vector<Index> papers, labels;
};

double compute_accuracy(const kg::Activation<float>& logits, const Split& split) {
  double correct_count = 0;
  for (std::size_t i = 0; i < split.papers.size(); ++i) {
    const float* row = &logits(split.papers[i], 0);
    correct_count += std::max_element(row, row + logits.channels) - row == split.labels[i] ? 1 : 0;
  }
  return correct_count / static_cast<double>(split.papers.size());
}

}  // namespace

int main(int argc, char** argv) try {
  kg::require(argc == 2, "usage: cora FOLDER");
  const kg::Path directory = argv[1];
  auto features = kg::read_npy(directory / "features.npy");
  const auto labels = kg::read_npy(directory / "labels.npy"), edges = kg::read_npy(directory / "edges.npy");
  const auto split_ids = kg::read_npy(directory / "split.npy");
  const Index papers = std::ssize(labels), feature_count = std::ssize(features) / papers;
  kg::require(features.shape()[0] == labels.size() && split_ids.size() == labels.size(),
              "the files differ in length");

  kg::Graph graph{papers, {}};
  for (std::size_t i = 0; i + 1 < edges.size(); i += 2)
    graph.edges.push_back({std::lround(edges.flat(i)), std::lround(edges.flat(i + 1))});
  std::array<Split, 4> splits;
  for (Index paper = 0; paper < papers; ++paper) {
    Split& split = splits.at(std::lround(split_ids(paper)));
    split.papers.push_back(paper);
    split.labels.push_back(std::lround(labels(paper)));
    const std::span row(&features(paper, 0), feature_count);  // normalise each paper's features to sum to 1
    const float sum = std::max(std::accumulate(row.begin(), row.end(), 0.0F), 1.0F);
    for (float& feature : row) feature /= sum;
  }
  const Split &train = splits[1], &validation = splits[2], &test = splits[3];

  kg::Context context;
  const auto x = kg::Activation<float>::borrow({kg::Clips::equal(context.arena, 1, papers), 1, feature_count},
                                               features.data());
  const kg::Batch<float> full_batch{
      x,
      [&](const auto& logits) { return kg::cross_entropy_at(logits, train.papers, train.labels, context); }};
  const Index classes = 1 + std::lround(*std::ranges::max_element(std::span(labels.data(), labels.size())));

  constexpr int kSeedCount = 10;
  double validation_accuracy = 0, test_accuracy = 0;
  for (int seed = 0; seed < kSeedCount; ++seed) {
    kg::Gcn<float> model(graph, feature_count, 16, classes);
    kg::initialise(model, context.random = kg::Random(seed));
    kg::Trainer trainer(model, {.optimiser = "adam", .weight_decay = 5e-4});
    for (int epoch = 0; epoch < 200; ++epoch) trainer.step(full_batch, {.learning = 0.01}, context);
    const auto logits = trainer.model.forward(x, context);
    validation_accuracy += compute_accuracy(logits, validation) / kSeedCount;
    test_accuracy += compute_accuracy(logits, test) / kSeedCount;
  }
  std::cout << "mean of " << kSeedCount << " seeds: validation " << 100 * validation_accuracy << "%, test "
            << 100 * test_accuracy << "%\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
