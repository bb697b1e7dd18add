// The members of the library's own types, for `Archive`.
#pragma once

#include "covey/parts_fit.h"
#include "hmm/iteration.h"
#include "parts/archive.h"

namespace covey::parts {

void fields(Archive& archive, Repairs& value);
void fields(Archive& archive, GaussianEmission& value);
void fields(Archive& archive, PoissonEmission& value);
void fields(Archive& archive, CategoricalEmission& value);
void fields(Archive& archive, GaussianMixtureEmission& value);
void fields(Archive& archive, MultinomialEmission& value);
void fields(Archive& archive, TabulatedEmission& value);
void fields(Archive& archive, GaussianStatistics& value);
void fields(Archive& archive, PoissonStatistics& value);
void fields(Archive& archive, CategoricalStatistics& value);

void fields(Archive& archive, KMeansModel& value);
void fields(Archive& archive, BayesianPrior& value);
void fields(Archive& archive, BayesianPosterior& value);
void fields(Archive& archive, MixtureModel& value);
void fields(Archive& archive, MixtureStatistics& value);
void fields(Archive& archive, HmmModel& value);
void fields(Archive& archive, HmmStatistics& value);
void fields(Archive& archive, hmm::Iterate& value);
void fields(Archive& archive, PartsScore& value);

// These tell one fit from another, so they leave out `max_iter`, which a resumed fit may raise.
void fields(Archive& archive, KMeansOptions& value);
void fields(Archive& archive, MixtureOptions& value);
void fields(Archive& archive, HmmOptions& value);

}  // namespace covey::parts
