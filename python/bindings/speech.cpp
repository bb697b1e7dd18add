#include "covey/speech.h"

#include <nanobind/stl/string_view.h>

#include "common.h"
#include "covey/speech_file.h"

namespace covey::python {
namespace {

void bind_audio(nb::module_& m) {
  nb::class_<Audio>(m, "Audio")
      .def("__init__",
           [](Audio* self, const VectorIn<float>& samples, int sample_rate, std::string name) {
             new (self) Audio{
                 {samples.data(), samples.data() + samples.size()}, sample_rate, std::move(name)};
           })
      .def_prop_ro("samples", array_of(&Audio::samples), nb::rv_policy::automatic)
      .def_ro("sample_rate", &Audio::sample_rate);
  nb::enum_<Normalization>(m, "Normalization")
      .value("none", Normalization::none)
      .value("level", Normalization::level)
      .value("mean", Normalization::mean)
      .value("mean_variance", Normalization::mean_variance);
  nb::class_<MfccOptions>(m, "MfccOptions")
      .def(nb::init<std::optional<int>, double, double, double, Index, double,
                    std::optional<double>, Index, double, Normalization, int, Index, bool>(),
           "sample_rate"_a.none(), "window"_a, "step"_a, "preemphasis"_a, "n_filters"_a,
           "low_frequency"_a, "high_frequency"_a.none(), "n_coefficients"_a, "dynamic_range"_a,
           "normalization"_a, "deltas"_a, "delta_width"_a, "trim"_a);
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  m.def("read_audio", read_audio, no_gil);
  m.def("resample", resample, no_gil);
  m.def("mfcc", [](const Audio& audio, const MfccOptions& options, int n_threads) {
    return to_array(run(n_threads, [&](const Execution& e) { return mfcc(audio, options, e); }));
  });
}

/// Filled one at a time, so that each recording is copied once.
struct Recordings {
  std::vector<Recording> all;
};

void bind_recordings(nb::module_& m) {
  nb::class_<Recordings>(m, "Recordings")
      .def(nb::init<>())
      .def("add",
           [](Recordings& self, std::string path, std::string word, std::string speaker) {
             self.all.push_back({std::move(path), {}, std::move(word), std::move(speaker)});
           })
      .def("add", [](Recordings& self, Audio& audio, std::string word, std::string speaker) {
        self.all.push_back({{}, std::move(audio), std::move(word), std::move(speaker)});
      });
  m.def("read_recording_list", [](const std::string& path) {
    std::vector<std::vector<std::string>> columns(3);
    for (const Recording& recording : read_recording_list(path)) {
      columns[0].push_back(recording.path);
      columns[1].push_back(recording.word);
      columns[2].push_back(recording.speaker);
    }
    return columns;
  });
}

void bind_results(nb::module_& m) {
  nb::class_<SpokenWord>(m, "SpokenWord")
      .def_ro("word", &SpokenWord::word)
      .def_ro("start", &SpokenWord::start)
      .def_ro("end", &SpokenWord::end);
  nb::class_<Hypothesis>(m, "Hypothesis")
      .def_ro("words", &Hypothesis::words)
      .def_ro("score", &Hypothesis::score);
  nb::class_<SpeechSummary, FitSummary>(m, "SpeechSummary")
      .def_ro("recordings", &SpeechSummary::recordings)
      .def_ro("seconds", &SpeechSummary::seconds);
  nb::class_<SpeechEvaluation>(m, "SpeechEvaluation")
      .def_ro("heard", &SpeechEvaluation::heard)
      .def_ro("accuracy", &SpeechEvaluation::accuracy)
      .def_ro("unadapted_accuracy", &SpeechEvaluation::unadapted_accuracy)
      .def_ro("words", &SpeechEvaluation::words)
      .def_prop_ro("confusion", array_of(&SpeechEvaluation::confusion), nb::rv_policy::automatic)
      .def_ro("substitutions", &SpeechEvaluation::substitutions)
      .def_ro("deletions", &SpeechEvaluation::deletions)
      .def_ro("insertions", &SpeechEvaluation::insertions)
      .def_prop_ro("word_error_rate", &SpeechEvaluation::word_error_rate);
}

Grammar grammar_of(bool connected) { return connected ? Grammar::connected : Grammar::word; }

void bind_recognizer(nb::module_& m) {
  nb::class_<Recognizer>(m, "Recognizer")
      .def("__init__", [](Recognizer* self,
                          const ModelFile& file) { new (self) Recognizer(speech_model(file)); })
      .def("__getstate__",
           [](const Recognizer& self) { return format_model(to_model_file(self.model())); })
      .def("__setstate__",
           [](Recognizer* self, std::string_view text) {
             new (self) Recognizer(speech_model(parse_model(text)));
           })
      .def("to_file", [](const Recognizer& self) { return to_model_file(self.model()); })
      .def_prop_ro("words",
                   [](const Recognizer& self) {
                     std::vector<std::string> words;
                     for (const WordModel& word : self.model().words) words.push_back(word.word);
                     return words;
                   })
      .def_prop_ro("integer_words", [](const Recognizer& r) { return r.model().integer_words; })
      .def_prop_ro("model_rate",
                   [](const Recognizer& r) { return *r.model().features.sample_rate; })
      .def_prop_ro("word_penalty", [](const Recognizer& r) { return r.model().word_penalty; })
      .def("recognize",
           [](const Recognizer& self, const Recordings& recordings, bool connected, Index n_best,
              int n_threads) {
             return run(n_threads, [&](const Execution& e) {
               return self.recognize(recordings.all, {grammar_of(connected), n_best}, e);
             });
           })
      .def("adapt",
           [](const Recognizer& self, const Recordings& recordings, bool connected, int n_threads) {
             return run(n_threads, [&](const Execution& e) {
               return Recognizer(self.adapt(recordings.all, grammar_of(connected), e));
             });
           })
      .def(
          "evaluate",
          [](const Recognizer& self, const Recordings& recordings, std::optional<bool> connected,
             int n_threads) {
            const auto grammar = connected ? std::optional(grammar_of(*connected)) : std::nullopt;
            return run(n_threads, [&](const Execution& e) {
              return evaluate(self, recordings.all, grammar, true, e);
            });
          },
          "recordings"_a, "connected"_a.none(), "n_threads"_a);

  nb::class_<SpeechOptions>(m, "SpeechOptions")
      .def(nb::init<MfccOptions, std::optional<Index>, std::optional<Index>, int,
                    std::optional<Index>, double, double, std::uint64_t>(),
           "features"_a, "n_states"_a.none(), "n_mix"_a.none(), "n_iter"_a, "n_copies"_a.none(),
           "variance_floor"_a, "word_penalty"_a, "seed"_a);
  m.def("train_speech", [](const Recordings& recordings, const SpeechOptions& options,
                           bool integer_words, int n_threads) {
    SpeechFit fit = run(
        n_threads, [&](const Execution& e) { return train_speech(recordings.all, options, e); });
    fit.model.integer_words = integer_words;
    return nb::make_tuple(Recognizer(std::move(fit.model)), std::move(fit.summary));
  });
}

const Bindings bindings([](nb::module_& m) {
  bind_audio(m);
  bind_recordings(m);
  bind_results(m);
  bind_recognizer(m);
});

}  // namespace
}  // namespace covey::python
