// Turns diagnostics into messages.

#include "Results.h"

using namespace mlir;
using namespace smalti;

static void appendCallChain(Location location,
                            std::vector<SourceLocation> &chain) {
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    appendCallChain(call.getCallee(), chain);
    appendCallChain(call.getCaller(), chain);
  } else if (auto name = dyn_cast<NameLoc>(location)) {
    appendCallChain(name.getChildLoc(), chain);
  } else if (auto place = dyn_cast<FileLineColLoc>(location)) {
    chain.push_back(
        {place.getFilename().str(), place.getLine(), place.getColumn()});
  } else if (auto fused = dyn_cast<FusedLoc>(location)) {
    // Of several ops that became one, the first stands for all.
    for (Location part : fused.getLocations().take_front())
      appendCallChain(part, chain);
  }
}

static Message::Severity getSeverity(const Diagnostic &diagnostic) {
  switch (diagnostic.getSeverity()) {
  case DiagnosticSeverity::Note:
    return Message::Severity::Note;
  case DiagnosticSeverity::Remark:
    return Message::Severity::Remark;
  case DiagnosticSeverity::Warning:
    return Message::Severity::Warning;
  case DiagnosticSeverity::Error:
    break;
  }
  return Message::Severity::Error;
}

void smalti::appendMessages(const Diagnostic &diagnostic,
                            std::vector<Message> &messages) {
  messages.push_back({getSeverity(diagnostic), diagnostic.str(), {}});
  appendCallChain(diagnostic.getLocation(), messages.back().callChain);
  for (const Diagnostic &note : diagnostic.getNotes())
    appendMessages(note, messages);
}
