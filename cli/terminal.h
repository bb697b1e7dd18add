// The progress bar and Ctrl-C.
#pragma once

#include "covey/execution.h"
#include "options.h"

namespace covey::cli {

/// Declares --threads, and sets `execution` to draw a bar where standard error is a terminal.
void declare_execution(const Options& options, Execution& execution);

/// Call before anything else is printed.
void erase_progress();

/// Until this is called, Ctrl-C ends the program at once. Afterwards it throws `Interrupted` from
/// the next progress check, so that unfinished files are removed.
void unwind_on_signals();
/// Throws `Interrupted` if such a signal has come.
void check_signals();
/// Ends the program by the signal that had come.
void end_by_signal();

}  // namespace covey::cli
