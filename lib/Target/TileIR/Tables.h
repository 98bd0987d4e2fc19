// The parts of a Tile IR file that ops refer to by number, and a cursor that
// reads bytes safely.

#ifndef SMALTI_LIB_TARGET_TILEIR_TABLES_H
#define SMALTI_LIB_TARGET_TILEIR_TABLES_H

#include "Program.h"

namespace smalti::tileir {

/// Only a file's first error is reported. Every read after it gives zero, so a
/// reader needs to ask only before it uses what it has read.
struct File {
  void fail(const char *where, const llvm::Twine &cause);

  StringRef content;
  mlir::Location location;
  unsigned version = 0;
  bool hasFailed = false;
};

class Cursor {
public:
  Cursor(File &file, StringRef bytes)
      : file(file), start(bytes.data()), rest(bytes), last(start) {}

  explicit operator bool() const { return !file.hasFailed; }
  bool atEnd() const { return rest.empty(); }
  size_t getOffset() const { return rest.data() - file.content.data(); }
  StringRef getRest() const { return rest; }

  /// Blames what was read last, unless `holds`.
  bool require(bool holds, const llvm::Twine &cause);

  StringRef bytes(uint64_t count);
  /// A little-endian integer of `width` bytes.
  uint64_t fixed(unsigned width);
  uint64_t varint();
  int64_t signedVarint();
  /// A varint below `limit`.
  uint64_t choice(uint64_t limit, StringRef what);
  /// How many items follow, each of at least `width` bytes.
  size_t count(unsigned width = 1);
  /// A count, then signed integers of `width` bytes, one for each dimension.
  Shape shape(unsigned width);
  void align(uint64_t alignment);

private:
  File &file;
  const char *start;
  StringRef rest;
  const char *last;
};

enum class Section : uint8_t {
  End,
  Strings,
  Functions,
  Debug,
  Constants,
  Types,
  Globals,
  Producer
};

class Tables {
public:
  /// Reads the header, and finds the sections and their entries.
  Tables(File &file, Program &program);

  /// An absent section reads as one with no entries.
  Cursor open(Section section);

  /// These read a number, and give what it stands for. A type is never null.
  StringRef readString(Cursor &in);
  StringRef readConstant(Cursor &in);
  const Type *readType(Cursor &in, unsigned depth = 0);
  /// The numbers of the locations of a function, and then of its ops.
  StringRef readLocationList(Cursor &in);

  /// Takes the first location off such a list.
  mlir::Location takeLocation(StringRef &list);

  /// Counts work that the file's size does not bound, as one entry can be used
  /// many times.
  void charge(Cursor &in, uint64_t bytes);

private:
  /// A location, and how many places its chain of calls has.
  struct Place {
    mlir::Location location;
    unsigned length;
  };

  void readHeader(Cursor &in);
  void readSections(Cursor &in);
  void readDebugSection();
  std::vector<StringRef> split(Cursor in, unsigned width);
  Type parseType(Cursor &in, unsigned depth);
  Type parseView(Cursor &in, uint64_t tag, unsigned depth);
  Place getPlace(Cursor &in, uint64_t number, unsigned depth);
  Place parsePlace(Cursor &in, unsigned depth);

  File &file;
  Program &program;
  std::array<std::optional<StringRef>, 8> sections;
  std::vector<StringRef> strings, constants, types, debug, locationLists;
  std::vector<std::optional<Place>> places;
  uint64_t charged = 0;
};

} // namespace smalti::tileir

#endif // SMALTI_LIB_TARGET_TILEIR_TABLES_H
