#include "kinegraph/train/mpi_team.hpp"
#include "modules.hpp"

extern "C" const void* kinegraph_module() {
  using kinegraph::Team;
  static constexpr kinegraph::cli::MpiModule kTable{
      []() -> std::unique_ptr<Team> { return std::make_unique<kinegraph::MpiTeam>(); }};
  return &kTable;
}
