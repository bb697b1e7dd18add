#pragma once

#include "covey/files.h"
#include "covey/model_file.h"
#include "covey/tagger.h"

namespace covey {

/// Of kind "tagger".
ModelFile to_model_file(const TaggerModel& model);

TaggerModel tagger_model(const ModelFile& file);

/// Reads lines of `symbol<TAB>tag`, with a blank line after each sequence. Throws `DataError`, with
/// the file and the line, for anything else.
TaggedCorpus read_tagged(InputFile& file);

}  // namespace covey
