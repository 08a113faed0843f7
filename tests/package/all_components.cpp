// A second translation unit, with the optional headers. It must link beside the first.
#include <kinegraph/api/benchmarking.hpp>
#include <kinegraph/api/conversion.hpp>
#include <kinegraph/api/drawing.hpp>
#include <kinegraph/api/frame_lines.hpp>
#include <kinegraph/api/model_creation.hpp>
#include <kinegraph/draw/contact_sheet.hpp>
#include <kinegraph/draw/predictions.hpp>
#include <kinegraph/draw/results.hpp>
#include <kinegraph/infer/video_input.hpp>
#include <kinegraph/io/manifest.hpp>
#include <kinegraph/io/parquet.hpp>
#include <kinegraph/io/video.hpp>
#include <kinegraph/kinegraph.hpp>
#include <kinegraph/models/gcn.hpp>
#include <kinegraph/train/mpi_team.hpp>
#include <kinegraph/train/train.hpp>

/// Never called. It needs each component's libraries, and Eigen's sparse matrices.
// NOLINTNEXTLINE(misc-use-internal-linkage): it must reach the linker
kinegraph::Index use_each_component(const kinegraph::Path& file) {
  return kinegraph::read_any_format(file, {.open_parquet = kinegraph::open_parquet}).frames() +
         kinegraph::open_video(file)->grey().rows + kinegraph::MpiTeam().size +
         kinegraph::sparse_adjacency<float>({1, {}}).rows();
}
