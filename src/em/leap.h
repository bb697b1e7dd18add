#pragma once

#include <cmath>

#include "covey/error.h"
#include "em/coordinates.h"
#include "em/race.h"

namespace covey {

/// One EM iteration, `step(model)`, which begins with a leap where that raises the objective.
/// `coordinates_of(model)` gives the `Coordinates`, and `climb` goes from call to call.
template <class Model, class Step, class CoordinatesOf>
StepResult leap_and_step(Model& model, QuasiNewton& climb, const Step& step,
                         const CoordinatesOf& coordinates_of) {
  const auto arrive = [&](std::vector<double> position, const StepResult& result) {
    if (result.repairs.floored > 0) {
      climb = {};  // a leap might cross the floor
    } else {
      climb.arrive(coordinates_of(model).bearing_at(std::move(position), result.objective));
    }
    return result;
  };
  // A leap may land on no valid model, or on one that rules the data out.
  const auto attempt = [&](Model& trial) -> StepResult {
    try {
      return step(trial);
    } catch (const ParameterError&) {
      return {-HUGE_VAL};
    } catch (const DataError&) {
      return {-HUGE_VAL};
    }
  };
  if (climb.can_leap()) {
    std::vector<double> position = climb.leap();
    for (int tries = 0; tries < 2; ++tries) {
      Model trial = model;
      coordinates_of(trial).move_to(position);
      const StepResult result = attempt(trial);
      if (result.objective >= climb.objective() && result.repairs.floored == 0) {
        model = std::move(trial);
        return arrive(std::move(position), result);
      }
      position = climb.shorten(std::move(position), result.objective);
    }
  }
  std::vector<double> position =
      climb.has_bearing() ? climb.step() : coordinates_of(model).position();
  return arrive(std::move(position), step(model));
}

}  // namespace covey
