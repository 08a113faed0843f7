#pragma once

#include "kinegraph/data/dataset.hpp"

namespace kinegraph {

/// Calls `run_fold(name, training, holdout)` for each fold, where `holdout` has the examples of some groups
/// and `training` all others. Each group is a fold of its own, unless there are more than `max_fold_count`,
/// and that is not 0.
void for_each_fold(const Dataset& data, Index max_fold_count, const auto& run_fold) {
  std::map<std::string, Index> fold_by_group;
  for (const Example& example : data.examples) fold_by_group[example.group] = 0;
  require(fold_by_group.size() > 1, "all clips are in one group, and cross-validation needs at least two");
  const Index fold_count =
      max_fold_count > 0 ? std::min(max_fold_count, std::ssize(fold_by_group)) : std::ssize(fold_by_group);
  std::vector<std::vector<std::string>> groups(fold_count);
  for (Index next = 0; auto& [group, fold] : fold_by_group)
    groups[fold = next++ % fold_count].push_back(group);
  for (Index fold = 0; fold < fold_count; ++fold) {
    Dataset training{data.skeleton, {}, data.sentences, data.units, data.source}, holdout = training;
    for (const Example& example : data.examples)
      (fold_by_group[example.group] == fold ? holdout : training).examples.push_back(example);
    run_fold(join(groups[fold]), training, holdout);
  }
}

}  // namespace kinegraph
