#include <new>

#include "covey/error.h"
#include "heap.h"
#include "options.h"
#include "terminal.h"
#include "text.h"

int main(int argc, char** argv) {
  using namespace covey;
  constexpr int kBadData = 1;
  constexpr int kBadCall = 2;
  cli::prepare_heap();
  try {
    cli::run_command(argc, argv);
    return 0;
  } catch (const Interrupted&) {
    cli::end_by_signal();
  } catch (const ParameterError& error) {
    cli::complain("error", error.what());
    return kBadCall;
  } catch (const std::bad_alloc&) {
    cli::complain("error", "there is not enough memory for this job");
  } catch (const std::exception& error) {
    cli::complain("error", error.what());
  }
  return kBadData;
}
