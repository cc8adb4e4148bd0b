// timeprofile for C++17: guards over timeprofile.h, whose calls may be mixed with these.
// Nothing here throws. A guard closes on the thread that opened it.
#ifndef TIMEPROFILE_HPP
#define TIMEPROFILE_HPP

#if __cplusplus < 201703L
#error "timeprofile.hpp needs C++17. Earlier C++ can use timeprofile.h."
#endif

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <type_traits>
#include <utility>

#include "timeprofile.h"

// Time the rest of the block as a region. The name is any text, and a literal is quickest.
#define TP_REGION(name) TP_REGION_WITH_ID(-1, name)
#define TP_REGION_WITH_ID(id, name) TP_DETAIL_REGION(TP_DETAIL_COUNTER, id, name, TP_DETAIL_IS_LITERAL(name))
// The same, for time that is waiting for other ranks or threads.
#define TP_WAIT(name) TP_REGION_WITH_ID(TP_WAITING_ID, name)
// As TP_REGION, named for the function, with its namespace and class.
#ifdef __GNUC__
#define TP_FUNCTION() \
  TP_DETAIL_REGION(TP_DETAIL_COUNTER, -1, ::timeprofile::detail::qualified(__PRETTY_FUNCTION__, __func__), true)
#else
#define TP_FUNCTION() TP_DETAIL_REGION(TP_DETAIL_COUNTER, -1, __FUNCTION__, true)
#endif

// The type alone does not tell a literal from a buffer, whose text may change.
#define TP_DETAIL_IS_LITERAL(name) \
  (#name[0] == '"' && ::std::is_array_v<::std::remove_reference_t<decltype(name)>>)
#define TP_DETAIL_REGION(number, id, name, is_fixed) TP_DETAIL_NUMBERED(number, id, name, is_fixed)
#ifdef TIMEPROFILE_DISABLE
#define TP_DETAIL_NUMBERED(number, id, name, is_fixed) static_assert(sizeof(id) + sizeof(name) > 0)
#define TP_DETAIL_BUILD disabled
#else
#define TP_DETAIL_NUMBERED(number, id, name, is_fixed)                                      \
  static ::tp_region *const tp_region_##number =                                            \
      is_fixed ? ::tp_region_new_at(::timeprofile::Text(name).raw, id, TP_PLACE) : nullptr; \
  const ::timeprofile::Region tp_guard_##number =                                           \
      is_fixed ? ::timeprofile::Region(tp_region_##number) : ::timeprofile::Region(name, id)
#define TP_DETAIL_BUILD enabled
#endif

// On a constructor, it warns of a guard without a name, which closes at once.
#if __has_cpp_attribute(nodiscard) >= 201907L
#define TP_DETAIL_KEEP [[nodiscard]]
#else
#define TP_DETAIL_KEEP
#endif

namespace timeprofile {
// So that files which are compiled with and without TIMEPROFILE_DISABLE can be linked together.
inline namespace TP_DETAIL_BUILD {

enum class Kind : int {
  Total = -1,
  H2D, D2H, Init, Preamble, Compute, Comms, Epilogue, Free, Io, Chrono, Eigen, EigenLu, EigenEv,
  EigenQr, Arpack, HostCompute, Training,
  // Lower-level kinds.
  PackKernel, DslashKernel, Gather, Scatter, LaunchKernel, EventRecord, EventQuery,
  StreamWaitEvent, FuncSetAttribute, EventSynchronize, StreamSynchronize, DeviceSynchronize,
  MemcpyD2DAsync, MemcpyD2HAsync, Memcpy2DD2HAsync, MemcpyH2DAsync, MemcpyDefaultAsync,
  CommsStart, CommsQuery, Constant
};

// TOTAL, among kinds of your own.
template <class K> inline constexpr K total = static_cast<K>(TP_TOTAL);

using Figures = tp_figures;

// The caller's file and line. Leave it to its default.
struct Place {
  tp_place raw;
  static Place current(const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
    return {tp_place_of(file, line)};
  }
};

// A C string, which may be null, or anything that gives a string_view.
struct Text {
  tp_text raw;
  Text(const char *string) noexcept : raw(tp_text_of(string)) {}
  template <class S, std::enable_if_t<std::is_class_v<S> &&
                                      std::is_convertible_v<const S &, std::string_view>, int> = 0>
  Text(const S &string) noexcept {
    const std::string_view view = string;
    raw = {view.empty() ? "" : view.data(), view.size()};
  }
};

namespace detail {

// Of "double ns::Cg<T>::solve(int) const [with T = float]" and "solve", it is "ns::Cg<T>::solve".
constexpr std::string_view qualified(std::string_view signature, std::string_view name) noexcept {
  // GCC has "ns::solve()::<lambda(int)> mutable" for a lambda, and "axpy<int>" for a specialisation.
  const auto head = signature.substr(0, signature.find(" [with "));
  if (name.substr(0, 10) == "operator()" && head.find("<lambda(") != head.npos &&
      head.find("::operator()") == head.npos) {
    return head.substr(0, head.rfind('>') + 1);
  }
  if (name.substr(0, 8) != "operator") name = name.substr(0, name.find('<'));
  auto start = signature.find(name);
  for (; start != signature.npos; start = signature.find(name, start + 1)) {
    const bool is_word = start == 0 || std::string_view(" :*&").find(signature[start - 1]) < 4;
    if (is_word && signature.substr(start + name.size(), 1) == "(") break;
  }
  if (start == signature.npos) return name;
  const auto end = start + name.size();
  for (int depth = 0; start > 0; --start) {
    const char letter = signature[start - 1];
    if (depth == 0 && (letter == ' ' || letter == '*' || letter == '&')) break;
    depth += (letter == '>' || letter == ')') - (letter == '<' || letter == '(');
  }
  return signature.substr(start, end - start);
}

// So that 0.1f is shown as 0.1, and not as 0.10000000149011612.
inline double in_fewest_digits(float value) noexcept {
  for (int digits = 1; digits <= 9; digits++) {
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, static_cast<double>(value));
    const float back = std::strtof(text, nullptr);
    if (memcmp(&back, &value, sizeof value) == 0) return std::strtod(text, nullptr);
  }
  return static_cast<double>(value);
}

// Owns a handle or something open, and can be moved.
template <class Raw, void (*release)(Raw) noexcept> class Owner {
public:
  Owner(Owner &&other) noexcept : raw_(std::exchange(other.raw_, Raw{})) {}
  Owner &operator=(Owner &&other) noexcept {
    const Owner earlier(std::exchange(raw_, std::exchange(other.raw_, Raw{})));
    return *this;
  }
  ~Owner() {
    if (raw_) release(raw_);
  }

protected:
  explicit Owner(Raw raw) noexcept : raw_(raw) {}
  Raw raw_;
};

inline void close_scope(tp_scope scope) noexcept { tp_scope_close_quickly(scope); }
inline void close_span(tp_span span) noexcept { tp_span_close_quickly(span); }
inline void close_guard(tp_guard guard) noexcept { tp_guard_close_at(guard, 0); }
inline void free_profile(tp_profile *profile) noexcept { tp_profile_free_at(profile, 0); }
inline void free_here(tp_here *here) noexcept { tp_here_free_at(here, 0); }

} // namespace detail

// Times a kind until it is destroyed.
template <class K = Kind>
class [[nodiscard]] Scope : public detail::Owner<tp_scope, detail::close_scope> {
public:
  explicit Scope(tp_scope raw) noexcept : Owner(raw) {}
  void switch_to(K to, Place at = Place::current()) noexcept {
    raw_ = tp_scope_switch_at(raw_, static_cast<int>(to), at.raw);
  }
};

// A worker's task, or a scope on a stream.
class [[nodiscard]] Guard : public detail::Owner<tp_guard, detail::close_guard> {
public:
  explicit Guard(tp_guard raw) noexcept : Owner(raw) {}
};

// Labels for an enum of your own, whose values count from 0: Kinds<Phase>{"assemble,solve"}.
template <class K> class Kinds {
public:
  Kinds() noexcept { static_assert(std::is_same_v<K, Kind>, "kinds of your own need labels"); }
  explicit Kinds(Text top_level, Text lower_level = "", Place at = Place::current()) noexcept
      : raw_(tp_kinds_new_at(top_level.raw, lower_level.raw, at.raw)) {}

  // Times a kind in the current profile of these kinds.
  Scope<K> scope(K kind, Place at = Place::current()) const noexcept {
    return Scope<K>(tp_scope_open_current_at(raw_, static_cast<int>(kind), at.raw));
  }
  Figures global_stats(K kind, Place at = Place::current()) const noexcept {
    Figures figures;
    tp_global_stats_at(raw_, static_cast<int>(kind), &figures, at.raw | TP_LONG_FIGURES);
    return figures;
  }
  tp_kinds *get() const noexcept { return raw_; }

private:
  tp_kinds *raw_ = nullptr;
};

inline Scope<> scope(Kind kind, Place at = Place::current()) noexcept {
  return Kinds<Kind>().scope(kind, at);
}

inline Figures global_stats(Kind kind, Place at = Place::current()) noexcept {
  return Kinds<Kind>().global_stats(kind, at);
}

template <class K> class Profile : public detail::Owner<tp_profile *, detail::free_profile> {
public:
  explicit Profile(Text name, Kinds<K> kinds = {}, Place at = Place::current()) noexcept
      : Owner(tp_profile_new_at(name.raw, kinds.get(), 0, at.raw)) {}
  // It stays out of the global timers.
  static Profile local(Text name, Kinds<K> kinds = {}, Place at = Place::current()) noexcept {
    return Profile(tp_profile_new_at(name.raw, kinds.get(), 1, at.raw));
  }

  tp_status start(K kind, Place at = Place::current()) const noexcept {
    return tp_start_quickly(raw_, static_cast<int>(kind), at.raw);
  }
  tp_status stop(K kind, Place at = Place::current()) const noexcept {
    return tp_stop_quickly(raw_, static_cast<int>(kind), at.raw);
  }
  tp_status switch_kind(K from, K to, Place at = Place::current()) const noexcept {
    return tp_switch_at(raw_, static_cast<int>(from), static_cast<int>(to), at.raw);
  }
  Scope<K> scope(K kind, Place at = Place::current()) const noexcept {
    return Scope<K>(tp_scope_open_quickly(raw_, static_cast<int>(kind), at.raw));
  }
  Guard scope_on(K kind, void *stream, Place at = Place::current()) const noexcept {
    return Guard(tp_scope_on_at(raw_, static_cast<int>(kind), stream, at.raw));
  }
  tp_status add_flops(K kind, std::uint64_t flops, Place at = Place::current()) const noexcept {
    return tp_add_flops_at(raw_, static_cast<int>(kind), flops, at.raw);
  }
  tp_status add_bytes(K kind, std::uint64_t bytes, Place at = Place::current()) const noexcept {
    return tp_add_bytes_at(raw_, static_cast<int>(kind), bytes, at.raw);
  }

  Figures stats(K kind, Place at = Place::current()) const noexcept {
    Figures figures;
    tp_stats_at(raw_, static_cast<int>(kind), &figures, at.raw | TP_LONG_FIGURES);
    return figures;
  }
  double last(K kind, Place at = Place::current()) const noexcept {
    return tp_last_at(raw_, static_cast<int>(kind), at.raw);
  }
  bool is_running(K kind, Place at = Place::current()) const noexcept {
    return tp_is_running_at(raw_, static_cast<int>(kind), at.raw) != 0;
  }
  tp_status reset(Place at = Place::current()) const noexcept {
    return tp_profile_reset_at(raw_, at.raw);
  }
  tp_status print(Place at = Place::current()) const noexcept {
    return tp_flush(), tp_write_profile_at(raw_, at.raw);
  }
  // For C code. It stays this object's.
  tp_profile *get() const noexcept { return raw_; }

private:
  explicit Profile(tp_profile *raw) noexcept : Owner(raw) {}
};

using TimeProfile = Profile<Kind>;

// Times a region until it is destroyed.
class [[nodiscard]] Region : public detail::Owner<tp_span, detail::close_span> {
public:
  TP_DETAIL_KEEP explicit Region(Text name, int id = -1, Place at = Place::current()) noexcept
      : Owner(tp_span_open_name_at(name.raw, id, at.raw)) {}
  TP_DETAIL_KEEP explicit Region(tp_region *region, Place at = Place::current()) noexcept
      : Owner(tp_span_open_quickly(region, at.raw)) {}
};

// `path` has " > " between its names.
inline Figures region_stats(Text path, Place at = Place::current()) noexcept {
  Figures figures;
  tp_region_stats_at(path.raw, &figures, at.raw | TP_LONG_FIGURES);
  return figures;
}

// A region with a child for its turns. Call `turn` first in each.
class Loop : public Guard {
public:
  TP_DETAIL_KEEP explicit Loop(Text name, Place at = Place::current()) noexcept
      : Guard(tp_loop_begin_at(name.raw, at.raw)) {}
  void start_from(std::uint64_t number, Place at = Place::current()) const noexcept {
    tp_loop_start_from_at(raw_, number, at.raw);
  }
  void turn(Place at = Place::current()) const noexcept { tp_loop_turn_at(raw_, at.raw); }
};

// This thread's regions and current profile, for the threads that work for it.
class Here : public detail::Owner<tp_here *, detail::free_here> {
public:
  explicit Here(Place at = Place::current()) noexcept : Owner(tp_here_new_at(at.raw)) {}
  Guard enter(Place at = Place::current()) const noexcept {
    return Guard(tp_enter_at(raw_, at.raw));
  }
};

// The value is text, any number or a bool.
template <class V>
tp_status set_metadata(Text key, const V &value, Place at = Place::current()) noexcept {
  if constexpr (std::is_same_v<V, bool>) {
    return tp_set_metadata_bool_at(key.raw, value, at.raw);
  } else if constexpr (std::is_integral_v<V>) {
    const auto integer = static_cast<std::int64_t>(value);
    if (std::is_signed_v<V> || integer >= 0) return tp_set_metadata_integer_at(key.raw, integer, at.raw);
    char digits[21];
    snprintf(digits, sizeof digits, "%llu", static_cast<unsigned long long>(value));
    return tp_set_metadata_text_at(key.raw, tp_text_of(digits), at.raw);
  } else if constexpr (std::is_same_v<V, float>) {
    return tp_set_metadata_number_at(key.raw, detail::in_fewest_digits(value), at.raw);
  } else if constexpr (std::is_floating_point_v<V>) {
    return tp_set_metadata_number_at(key.raw, static_cast<double>(value), at.raw);
  } else {
    return tp_set_metadata_text_at(key.raw, Text(value).raw, at.raw);
  }
}

} // namespace TP_DETAIL_BUILD
} // namespace timeprofile

// Every compiler has this macro, but clang's -pedantic warns of each use that is not a system header's.
#ifdef __clang__
#pragma clang system_header
#endif
#define TP_DETAIL_COUNTER __COUNTER__

#endif
