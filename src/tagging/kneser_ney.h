#pragma once

#include "covey/lattice_decoder.h"
#include "covey/tagger.h"

namespace covey::tagging {

/// The model's transitions, smoothed by interpolated Kneser-Ney with three discounts. A label is a
/// state of the model, and its output is that state's tag. One more label, `model.n_states()`, ends
/// a sequence and starts the next.
StateGraph transition_graph(const TaggerModel& model);

}  // namespace covey::tagging
