#include "kinegraph/io/png.hpp"
#include "kinegraph/io/video.hpp"
#include "modules.hpp"

extern "C" const void* kinegraph_module() {
  av_log_set_level(AV_LOG_QUIET);  // its errors come back as ours
  static constexpr kinegraph::cli::VideoModule kTable{kinegraph::open_video, kinegraph::write_png};
  return &kTable;
}
