#pragma once

namespace covey::cli {

/// Every page of a new process is fresh, and faulting them in one by one is a tenth of a fit on a
/// table of some megabytes. This has the heap keep what is freed, and start on huge pages.
void prepare_heap();

}  // namespace covey::cli
