// The guards of C++. With TIMEPROFILE_DISABLE it must build without the library, and time nothing.
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <timeprofile.hpp>

#include "check.h"

using namespace timeprofile;

#ifdef TIMEPROFILE_DISABLE
constexpr int one = 0;
#else
constexpr int one = 1;
#endif

static_assert(detail::qualified("solver::X *solver::Cg<A, B>::solve(int)", "solve") == "solver::Cg<A, B>::solve");
static_assert(detail::qualified("std::function<void(int)> presolve::solve()", "solve") == "presolve::solve");
static_assert(detail::qualified("main()::<lambda()> mutable", "operator()") == "main()::<lambda()>");
static_assert(detail::qualified("f()::<lambda(auto:1)> [with auto:1 = A<int>]", "operator()") == "f()::<lambda(auto:1)>");
static_assert(detail::qualified("void blas::axpy(T) [with T = int]", "axpy<int>") == "blas::axpy");
static_assert(!std::is_copy_constructible_v<Scope<>> && std::is_nothrow_move_constructible_v<TimeProfile>);

// It is made before main, and destroyed after the run has ended.
static const TimeProfile cg{"cg"};

namespace solver {
struct Multigrid {
  void cycle(int level) const {
    TP_FUNCTION();
    const auto compute = cg.scope(Kind::Compute);
    if (level == 0) throw std::runtime_error("coarsest");
    cycle(level - 1);
  }
};
} // namespace solver

static void guards_re_enter_and_close_in_an_exception() {
  try {
    solver::Multigrid().cycle(1);
  } catch (const std::runtime_error &) {
  }
  CHECK(cg.stats(Kind::Compute).count == one && !cg.is_running(Kind::Total));
  CHECK(region_stats("solver::Multigrid::cycle > solver::Multigrid::cycle").count == one);
  CHECK(global_stats(Kind::Compute).count == one && (cg.last(Kind::Compute) > 0) == one);
}

static void guards_move_and_close_once() {
  std::vector<TimeProfile> profiles;
  for (int at = 0; at < 9; at++) profiles.push_back(TimeProfile::local("level " + std::to_string(at)));
  {
    std::optional<Scope<>> kept = profiles[0].scope(Kind::Init);
    kept->switch_to(Kind::Io);
    *kept = scope(Kind::Comms);
    CHECK(!profiles[0].is_running(Kind::Io) && profiles[0].is_running(Kind::Comms) == one);
  }
  CHECK(profiles[0].stats(Kind::Total).count == one && global_stats(Kind::Io).count == 0);
  CHECK(profiles[0].reset() == TP_OK && tp_last_status() == TP_OK);
}

static void kinds_of_your_own_have_their_type() {
  enum class Phase { Assemble, Quadrature };
  const Kinds<Phase> phases{"assemble", "quadrature"};
  const Profile<Phase> fem{"fem", phases};
  fem.start(total<Phase>), fem.start(Phase::Assemble), fem.switch_kind(Phase::Assemble, Phase::Assemble);
  { const auto points = phases.scope(Phase::Quadrature); }
  fem.add_flops(Phase::Assemble, 2), fem.add_bytes(Phase::Assemble, 3);
  fem.stop(Phase::Assemble), fem.stop(total<Phase>), fem.print();
  const Figures assemble = fem.stats(Phase::Assemble);
  CHECK(assemble.count == 2 * one && assemble.flops == 2 * one && assemble.bytes == 3 * one);
  CHECK(fem.stats(Phase::Quadrature).count == one);
}

static void workers_are_below_their_caller() {
  const Loop loop{std::string_view("solved", 5)};
  for (int turn = 0; turn < 3; turn++) {
    loop.turn();
    TP_REGION_WITH_ID(3, "smooth"); TP_REGION("on one line");
    const Here here;
    std::thread([&] {
      const auto task = here.enter();
      const Region patch{"patch " + std::to_string(turn % 2)};
    }).join();
  }
  CHECK(region_stats("solve > iteration > smooth > on one line > patch 0").count == 2 * one);
}

static void a_name_may_change_between_calls() {
  for (int level = 0; level < 2; level++) {
    const char buffer[] = {static_cast<char>('a' + level), 0};
    const char *const pointer = buffer;
    TP_REGION(buffer);
    TP_REGION(pointer);
    TP_REGION("level " + std::to_string(level));
  }
  CHECK(region_stats("a > a > level 0").count == one && region_stats("b > b > level 1").count == one);
}

int main() {
  CHECK(tp_init("json=cpp.json") == TP_OK);
  guards_re_enter_and_close_in_an_exception();
  guards_move_and_close_once();
  kinds_of_your_own_have_their_type();
  workers_are_below_their_caller();
  a_name_may_change_between_calls();
  if (one) REFUSED(cg.stop(Kind::Io), TP_NOT_STARTED, "cannot stop io");
  set_metadata("mesh", std::string("cube")), set_metadata("tolerance", 0.5f), set_metadata("points", 64);
  set_metadata("is_fine", true), set_metadata("seed", UINT64_MAX), set_metadata("method", "cg");
  set_metadata("single", 0.1f);
  TP_REGION("open at the end");
  return tp_finalize();
}
