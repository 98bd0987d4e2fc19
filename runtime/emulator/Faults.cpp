// Words faults and deadlocks.

#include "Machine.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <sstream>

using namespace smalti::emu;

static std::ostream &operator<<(std::ostream &out, const Dim3 &index) {
  return out << '(' << index[0] << ", " << index[1] << ", " << index[2] << ')';
}

std::string Fault::str() const {
  std::ostringstream out;
  if (!file.empty())
    out << file << ':' << line << ": ";
  out << "block " << block << ", thread " << thread << ": " << message;
  return out.str();
}

void Grid::report(Fault found) {
  if (!faulted.exchange(true))
    first = std::move(found);
}

void Grid::locate(Fault &found, Site at) const {
  if (!at)
    return;
  char *colon = nullptr;
  found.line = std::strtoul(kernel.sites + at, &colon, 10);
  found.file = colon + 1;
}

std::string Grid::describe(Site at) const {
  Fault place;
  locate(place, at);
  return at ? place.file + ':' + std::to_string(place.line) : "an unknown line";
}

void smalti::emu::report(const Thread &thread, std::string message) {
  Fault found;
  found.message = std::move(message);
  found.block = thread.inBlock->index;
  found.thread = getPosition(thread);
  Grid &owner = thread.inBlock->inCluster.inGrid;
  owner.locate(found, thread.at);
  owner.report(std::move(found));
}

[[gnu::format(printf, 1, 0)]] static std::string toText(const char *format,
                                                        va_list arguments) {
  std::array<char, 512> text;
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return text.data();
}

void smalti::emu::fault(const Thread &thread, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(thread, toText(format, arguments));
  va_end(arguments);
  thread.inBlock->inCluster.abandon();
}

void smalti::emu::faultAgainst(const Thread &thread, Site other,
                               const char *format, ...) {
  Cluster &owner = thread.inBlock->inCluster;
  va_list arguments;
  va_start(arguments, format);
  report(thread,
         toText(format, arguments) + " (" + owner.inGrid.describe(other) + ')');
  va_end(arguments);
  owner.abandon();
}

static std::string describeWait(const Thread &thread) {
  const Block &block = *thread.inBlock;
  std::ostringstream out;
  switch (thread.waits) {
  case WaitKind::None:
  case WaitKind::Warp:
    out << "the rest of the warp to reach " << thread.inWarp->pending->name;
    break;
  case WaitKind::Lanes:
    out << "the lanes 0x" << std::hex << thread.waitsOn << std::dec
        << " to reach the same op with the same mask";
    break;
  case WaitKind::BlockBarrier:
    out << "the block's barrier, which " << block.barrier.arrived << " of "
        << block.liveThreads << " threads have reached";
    break;
  case WaitKind::NamedBarrier:
    out << "barrier " << thread.waitsOn << ", which "
        << block.barriers[thread.waitsOn].arrived << " threads have reached";
    break;
  case WaitKind::ClusterBarrier:
    out << "the cluster barrier";
    break;
  case WaitKind::MBarrier: {
    const MBarrier &barrier = block.mBarriers.at(thread.waitsOn);
    out << "parity " << barrier.parity << " of the mbarrier at shared offset "
        << thread.waitsOn << ", which lacks " << barrier.pending << " of "
        << barrier.expected << " arrivals and " << barrier.bytes << " bytes";
    break;
  }
  case WaitKind::Wgmma:
    out << "the rest of the warpgroup to issue a wgmma";
    break;
  case WaitKind::Registers:
    out << "other warps to release registers";
    break;
  }
  out << ", at " << block.inCluster.inGrid.describe(thread.at);
  return out.str();
}

static bool isLive(const Thread &thread) {
  return thread.inWarp->live >> thread.getLane() & 1;
}

void smalti::emu::reportDeadlock(const Cluster &stuck) {
  constexpr unsigned maxLines = 24;
  std::ostringstream out;
  out << "deadlock: every thread waits";
  const Thread *first = nullptr;
  unsigned lines = 0;
  for (const Block &block : stuck.blocks) {
    // One line for each run of threads that wait for the same thing.
    for (size_t begin = 0, end = 1; begin < block.threads.size();
         begin = end++) {
      const Thread &thread = block.threads[begin];
      if (!isLive(thread))
        continue;
      first = first ? first : &thread;
      std::string reason = describeWait(thread);
      while (end < block.threads.size() && isLive(block.threads[end]) &&
             describeWait(block.threads[end]) == reason)
        ++end;
      if (++lines > maxLines)
        continue;
      out << "\n  block " << block.index;
      if (end - begin == 1)
        out << ", thread " << begin;
      else
        out << ", threads " << begin << " to " << end - 1;
      out << ": for " << reason;
    }
  }
  if (lines > maxLines)
    out << "\n  and " << lines - maxLines << " more groups";
  report(*first, out.str());
}
