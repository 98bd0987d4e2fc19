// Turns a kernel's tokens into alias groups.
//
// An origin is a pointer parameter, a global, an allocation, or an op that
// makes pointers of integers. Tile IR orders two accesses only if tokens do, so
// origins need share a group only if one access may go to either, or if tokens
// order a write to one against an access to the other. A write that acquires or
// releases needs no group for that, since barriers come with it.
//
// Sets of origins are masks. Origins past the 64th share bits, and so groups.

#include "Program.h"

using namespace smalti;
using namespace smalti::tileir;
using Masks = std::vector<uint64_t>;

namespace {
/// Which values pointers and tokens flow to.
class Graph {
public:
  explicit Graph(const Kernel &kernel)
      : kernel(kernel), users(kernel.types.size()) {
    add(kernel.body, nullptr, nullptr);
  }

  /// Gives each value the bits of all that flow to it, but not through the ops
  /// that `stops`.
  void propagate(Masks &masks,
                 llvm::function_ref<bool(const Op &)> stops = nullptr) const;

  std::vector<const Op *> ops;

private:
  void add(const Block &block, const Op *parent, const Op *loop);
  void connect(const Op &op, ArrayRef<ValueId> from, ArrayRef<ValueId> to) {
    for (auto [source, target] : llvm::zip(from, to))
      users[source].emplace_back(target, &op);
  }

  const Kernel &kernel;
  std::vector<SmallVector<std::pair<ValueId, const Op *>, 0>> users;
};
} // namespace

void Graph::add(const Block &block, const Op *parent, const Op *loop) {
  auto carry = [&](const Op &op, const Op &target) {
    connect(op, op.rest,
            ArrayRef(target.regions[0].arguments).take_back(op.rest.size()));
    if (target.opcode == Opcode::For)
      connect(op, op.rest, target.results);
  };
  for (const Op &op : block.ops) {
    ops.push_back(&op);
    bool isLoop = op.opcode == Opcode::For || op.opcode == Opcode::Loop;
    for (const Block &region : op.regions)
      add(region, &op, isLoop ? &op : loop);
    if (isLoop || op.opcode == Opcode::Continue)
      carry(op, isLoop ? op : *loop);
    else if (op.opcode == Opcode::Yield || op.opcode == Opcode::Break)
      connect(op, op.rest, (op.isExit() ? loop : parent)->results);
    else if (op.token && !op.results.empty())
      connect(op, *op.token, op.results.back());
    else if (op.opcode == Opcode::JoinTokens)
      connect(op, op.rest, ValueIds(op.rest.size(), op.results[0]));
    else if (op.regions.empty() && op.results.size() == 1 && !getAccess(op) &&
             !kernel.types[op.results[0]]->isNumbers())
      connect(op, op.operands, ValueIds(op.operands.size(), op.results[0]));
  }
}

void Graph::propagate(Masks &masks,
                      llvm::function_ref<bool(const Op &)> stops) const {
  std::vector<ValueId> pending(masks.size());
  std::iota(pending.rbegin(), pending.rend(), 0);
  while (!pending.empty()) {
    ValueId source = pending.back();
    pending.pop_back();
    for (auto [target, op] : users[source]) {
      if (!(masks[source] & ~masks[target]) || (stops && stops(*op)))
        continue;
      masks[target] |= masks[source];
      pending.push_back(target);
    }
  }
}

static bool releases(const Op &op) {
  return op.order >= simt::MemoryOrder::Release;
}

static bool isPlainWrite(const Op &op, Access access) {
  return access.written && op.order <= simt::MemoryOrder::Relaxed;
}

/// Whether the pointers that `op` makes may be unrelated to each other.
static bool scatters(const Op &op, const Kernel &kernel) {
  using enum Opcode;
  if (op.opcode == PtrToPtr)
    return getStoredBits(kernel.types[op.operands[0]]->element) !=
           getStoredBits(kernel.types[op.results[0]]->element);
  return llvm::is_contained({IntToPtr, Select, Cat, Insert}, op.opcode);
}

Origins::Origins(const Kernel &kernel)
    : origins(kernel.types.size()), scattered(origins) {
  Graph graph(kernel);
  unsigned count = 0;
  auto makeOrigin = [&] { return uint64_t(1) << count++ % 64; };
  for (ValueId parameter : kernel.body.arguments)
    if (kernel.types[parameter]->isPointer)
      origins[parameter] = makeOrigin();
  llvm::StringMap<uint64_t> globals;
  for (const Op *op : graph.ops) {
    if (op->opcode == Opcode::GetGlobal)
      origins[op->results[0]] =
          globals.try_emplace(op->text, makeOrigin()).first->second;
    else if (op->opcode == Opcode::IntToPtr || op->opcode == Opcode::Alloca)
      origins[op->results[0]] = makeOrigin();
    if (scatters(*op, kernel) && kernel.types[op->results[0]]->isPointer)
      scattered[op->results[0]] = !kernel.types[op->results[0]]->shape.empty();
  }
  graph.propagate(origins);
  graph.propagate(scattered);

  // For each token: the origins that have been read, and written, before it.
  Masks read(origins.size()), written(read);
  for (const Op *op : graph.ops)
    if (std::optional<Access> access = getAccess(*op))
      (isPlainWrite(*op, *access) ? written : read)[op->results.back()] =
          origins[access->place];
  // Reads have ended before a release begins.
  graph.propagate(read, releases);
  graph.propagate(written);

  for (const Op *op : graph.ops) {
    std::optional<Access> access = getAccess(*op);
    if (!access)
      continue;
    uint64_t group = origins[access->place];
    if (op->token && !releases(*op))
      group |= written[*op->token];
    if (op->token && isPlainWrite(*op, *access))
      group |= read[*op->token];
    llvm::erase_if(groups, [&](uint64_t other) {
      bool overlaps = other & group;
      group |= overlaps ? other : 0;
      return overlaps;
    });
    if (group)
      groups.push_back(group);
  }
}

unsigned Origins::getGroup(ValueId place) const {
  for (uint64_t group : groups)
    if (group & origins[place])
      return llvm::countr_zero(group);
  // Such pointers come only from code that is never reached.
  return 0;
}
