#include "workspace.hpp"

#include <cstdint>
#include <limits>
#include <string>

#include "core/errors.hpp"
#include "platform.hpp"

namespace MXKernels {
namespace detail {
namespace {

std::string name_of(const Instance& instance) {
  std::ostringstream name;
  name << std::visit([](const auto& exec) { return exec.name(); }, instance.space);
  if (const void* stream = platform_of(instance).context.stream) name << " on stream " << stream;
  return name.str();
}

template <class Exec>
void allocate(const Exec& exec, std::size_t bytes, WorkspaceState& state) {
  using Buffer = Kokkos::View<char*, typename Exec::memory_space>;
  // Kokkos aligns to 64 or 128 bytes, by backend and version.
  std::size_t room = bytes + Scratch::alignment;
  auto buffer = std::make_shared<Buffer>(
      Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, std::string("MXKernels::Workspace")),
      room);
  void* start = buffer->data();
  std::align(Scratch::alignment, bytes, start, room);
  state.scratch = {.data = static_cast<std::byte*>(start), .bytes = bytes};
  state.allocation = std::move(buffer);
}

}  // namespace

Scratch WorkspaceState::scratch_for(const char* call, const Workspace& workspace,
                                    const Instance& instance) {
  const WorkspaceState* state = workspace.state_.get();
  if (state == nullptr) return {};
  if (!same_instance(state->owner, instance)) {
    reject(call, "workspace belongs to another instance (", name_of(state->owner), ") than exec (",
           name_of(instance), "); give each instance a Workspace of its own");
  }
  return state->scratch;
}

}  // namespace detail

Workspace::Workspace(const detail::Instance& instance, std::size_t bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 4) {
    detail::reject("MXKernels::Workspace", "bytes is ", bytes, ", which is too large to address");
  }
  auto state = std::make_shared<detail::WorkspaceState>(
      detail::WorkspaceState{.owner = instance, .allocation = {}, .scratch = {}});
  if (bytes > 0) {
    std::visit([&](const auto& exec) { detail::allocate(exec, bytes, *state); }, instance.space);
  }
  state_ = std::move(state);
}

std::size_t Workspace::bytes() const { return state_ ? state_->scratch.bytes : 0; }

}  // namespace MXKernels
