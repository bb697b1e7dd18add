// Going through many recordings.
#pragma once

#include "covey/speech.h"
#include "speech/front_end.h"

namespace covey::speech {

/// As `FrontEnd::analyze`, and refuses what cannot be recognised: a sample rate below the model's,
/// fewer than `least_frames`, or a sound that never changes.
Spectrogram analyze_speech(const FrontEnd& front_end, const Audio& audio, Index least_frames,
                           const Executor& executor);

/// Calls `body(i, audio)` for each recording, on all threads. The `DataError`s of reading and of
/// `body` are thrown as one, in order, so that a list can be mended in one go.
void for_each_recording(std::span<const Recording> recordings, const Executor& executor,
                        FunctionRef<void(Index, const Audio&)> body);

/// Throws unless there are recordings, and each has a `word`.
void require_words(std::span<const Recording> recordings);

}  // namespace covey::speech
