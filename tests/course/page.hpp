#pragma once

// The fixture for the examples in docs/course. tests/CMakeLists.txt generates a test from each.

#include "kinegraph/draw/predictions.hpp"
#include "kinegraph/layers/graph_conv.hpp"
#include "kinegraph/loss/ctc.hpp"
#include "support.hpp"

class Page {
 public:
  void check(const Path& page) {
    const std::string markdown = read_file(page, 1 << 20);
    CHECK_MESSAGE(markdown.contains("```text\n" + output_ + "```"), "the example prints:\n", output_);

    std::ranges::replace(output_, '\n', ' ');
    Index checked_number_count = 0;
    for (std::size_t end = 0, start = 0; (start = markdown.find("**", end)) != markdown.npos; end += 2) {
      end = markdown.find("**", start += 2);
      const std::string bold_text = markdown.substr(start, end - start);
      if (bold_text.find_first_not_of("-.0123456789") != bold_text.npos) continue;
      CHECK_MESSAGE(output_.contains(' ' + bold_text + ' '), bold_text,
                    " is not among the example's results");
      ++checked_number_count;
    }
    CHECK(checked_number_count >= 3);

    const Path svg_path = Path(page).replace_extension(".svg");
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (std::getenv("KINEGRAPH_REDRAW") != nullptr) write_file(svg_path, {svg_});
    CHECK_MESSAGE((read_file(svg_path, 1 << 20) == svg_), "the example's SVG differs from ",
                  svg_path.string());
  }

 protected:
  Context context;

  Activation<double> clip(Index joints, Index channels, const std::vector<double>& values) {
    auto x = context.make<double>(
        {Clips::equal(context.arena, 1, std::ssize(values) / (joints * channels)), joints, channels});
    std::copy_n(values.begin(), x.size(), x.data());
    return x;
  }

  static auto zero_like(auto layer) {
    zero_gradients(layer);
    return layer;
  }

  void show(const std::string& name, const auto& values) {
    output_ += name + ':';
    for (const double value : values) output_ += std::format(" {}", std::round(1000 * value) / 1000 + 0.0);
    output_ += '\n';
  }

  void picture(std::string svg) { svg_ = std::move(svg); }

 private:
  std::string output_, svg_;
};
