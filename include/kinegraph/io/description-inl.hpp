#pragma once

#include <set>

#include "kinegraph/io/description.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE void Description::check() const {
  skeleton.check();
  preprocessing.check();
  ClipFormat{.usual = source}.check();
  require_one_of("units", units, {"pixels", "fractions", ""});
  require_in_range("the temperature", calibration.temperature, 1e-3, 1e3);
  require(std::set(vocabulary.begin(), vocabulary.end()).size() == vocabulary.size(),
          "the vocabulary has a duplicate label");
}

KINEGRAPH_LINKAGE ClipFormat Description::complete_format(const ClipFormat& stated) const {
  ClipFormat format = stated.for_skeleton(skeleton);
  format.usual = source;
  format.ignore_file_rate = !preprocessing.use_file_rate;
  return format;
}

KINEGRAPH_LINKAGE void Description::require_keypoints_only() const {
  require(!preprocessing.needs_video(), "the model needs each clip's video too, for its {}",
          preprocessing.rgb.values() > 0 ? "RGB view" : "keyframes");
}

}  // namespace kinegraph
