// Filling in what an outline leaves empty, without looking at the order of the rows.
#pragma once

#include "core/executor.h"
#include "covey/hmm_fit.h"

namespace covey::hmm {

struct Outline {
  /// Valid. What was not given has all states alike, and rules nothing out.
  HmmModel model;
  /// As given, with the default variance floor.
  HmmUpdate update;
  bool has_start = false;
  bool has_transitions = false;
  /// Has what tells its states apart: means, rates or probabilities.
  bool has_emission = false;
  bool has_covariances = false;
  bool has_mixture_weights = false;
};

/// One more than each column's largest symbol. A bad symbol is left for the emission to name.
std::vector<Index> count_symbols(const Sequences& data);

/// Checks the outline, the options and the data against each other.
Outline complete_outline(const HmmModel& given, const Sequences& data, const HmmOptions& options,
                         const Executor& executor);

/// Raises to `least` each probability or rate that the outline allows and a fit may change. A model
/// that was fitted on some rows then does not rule out the others.
void keep_support(HmmModel& model, const HmmModel& outline, const HmmUpdate& update, double least);

/// Whether nothing that was given tells the states apart.
bool states_are_alike(const Outline& outline, const Sequences& data, const HmmOptions& options);

/// Puts states that are alike in the order of their mean observations. Returns whether any moved.
bool order_states(HmmModel& model, const Outline& outline, const Sequences& data,
                  const HmmOptions& options);

}  // namespace covey::hmm
