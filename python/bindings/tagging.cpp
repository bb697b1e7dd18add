#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "common.h"
#include "covey/pinyin.h"
#include "covey/tag_spans.h"
#include "covey/tagger_file.h"

namespace covey::python {
namespace {

using Texts = std::vector<std::string_view>;

/// Views of Python's strings. It keeps them alive, whatever other threads do to their lists.
class BorrowedTexts {
 public:
  Texts of(nb::handle sequence, const char* what, Index number) {
    const nb::tuple& items = kept_.emplace_back(sequence);
    Texts texts(items.size());
    for (std::size_t t = 0; t < texts.size(); ++t) {
      if (nb::try_cast(items[t], texts[t])) continue;
      const nb::str message("sequence {}: {} {} is {!r}; expected a string of valid Unicode");
      throw nb::type_error(message.format(number, what, t, items[t]).c_str());
    }
    return texts;
  }

 private:
  std::vector<nb::tuple> kept_;
};

TaggedCorpus corpus_of(const nb::list& symbols, const nb::list& tags) {
  TaggedCorpus corpus;
  for (Index i = 0; i < static_cast<Index>(symbols.size()); ++i) {
    BorrowedTexts texts;
    try {
      corpus.add(texts.of(symbols[i], "symbol", i), texts.of(tags[i], "tag", i));
    } catch (const DataError& error) {
      throw DataError("sequence " + std::to_string(i) + ": " + error.what());
    }
  }
  return corpus;
}

std::pair<nb::list, nb::list> read_lists(const std::string& path, const std::string& encoding) {
  const TaggedCorpus corpus = run(1, [&](const Execution&) {
    InputFile file(path, encoding);
    return read_tagged(file);
  });
  const nb::list symbol_names(nb::cast(corpus.symbols().names()));
  const nb::list tag_names(nb::cast(corpus.tags().names()));
  std::pair<nb::list, nb::list> lists;
  for (Index i = 0; i < corpus.size(); ++i) {
    nb::list symbols, tags;
    for (const auto& [symbol, tag] : corpus.sequence(i)) {
      symbols.append(symbol_names[symbol]);
      tags.append(tag_names[tag]);
    }
    lists.first.append(symbols);
    lists.second.append(tags);
  }
  return lists;
}

/// A tagger with its tags as Python strings, which all results share.
struct NamedTagger {
  explicit NamedTagger(Tagger source)
      : tagger(std::move(source)), tags(nb::cast(tagger.model().tags)) {}

  auto tag_all(const nb::list& sequences, Index count, int n_threads) const {
    BorrowedTexts texts;
    std::vector<Texts> symbols;
    for (const nb::handle sequence : sequences) {
      symbols.push_back(texts.of(sequence, "symbol", std::ssize(symbols)));
    }
    return run(n_threads,
               [&](auto& execution) { return tagger.tag_all(symbols, count, execution); });
  }

  nb::list names_of(const Tagging& tagging) const {
    nb::list names;
    for (const Label tag : tagging.tags) names.append(tags[tag]);
    return names;
  }

  Tagger tagger;
  nb::tuple tags;
};

Tagger tagger_of(const ModelFile& file) {
  return run(1, [&](const Execution&) { return Tagger(tagger_model(file)); });
}

void bind_tagger(nb::module_& m) {
  nb::class_<NamedTagger>(m, "Tagger")
      .def("__init__", [](NamedTagger* self,
                          const ModelFile& file) { new (self) NamedTagger(tagger_of(file)); })
      .def("__getstate__",
           [](const NamedTagger& self) { return format_model(to_model_file(self.tagger.model())); })
      .def("__setstate__",
           [](NamedTagger* self, std::string_view text) {
             new (self) NamedTagger(tagger_of(parse_model(text)));
           })
      .def("to_file", [](const NamedTagger& self) { return to_model_file(self.tagger.model()); })
      .def_ro("tags", &NamedTagger::tags)
      .def_prop_ro("order", [](const NamedTagger& self) { return self.tagger.model().order; })
      .def_prop_ro("n_lexical",
                   [](const NamedTagger& self) { return self.tagger.model().n_lexical; })
      .def_prop_ro("reads_characters",
                   [](const NamedTagger& self) { return self.tagger.reads_characters(); })
      .def("predict",
           [](const NamedTagger& self, const nb::list& sequences, int n_threads) {
             nb::list result;
             for (const auto& taggings : self.tag_all(sequences, 1, n_threads)) {
               result.append(self.names_of(taggings.front()));
             }
             return result;
           })
      .def("best_taggings",
           [](const NamedTagger& self, nb::handle symbols, Index count) {
             BorrowedTexts texts;
             const Texts views = texts.of(symbols, "symbol", 0);
             nb::list result;
             for (const Tagging& tagging : run(1, [&](auto& execution) {
                    return self.tagger.best_taggings(views, count, execution);
                  })) {
               result.append(nb::make_tuple(self.names_of(tagging), tagging.log_probability));
             }
             return result;
           })
      .def("evaluate", [](const NamedTagger& self, const nb::list& symbols, const nb::list& tags,
                          int n_threads) {
        const TaggedCorpus corpus = corpus_of(symbols, tags);
        const TaggerEvaluation result = run(
            n_threads, [&](auto& execution) { return evaluate(self.tagger, corpus, execution); });
        nb::dict fields, confusions;
        fields["accuracy"] = result.tokens.share();
        fields["unseen_accuracy"] = result.unseen.share();
        fields["sequence_accuracy"] = result.sequences.share();
        for (const auto& [expected, found, count] : result.confusions) {
          confusions[nb::make_tuple(expected, found)] = count;
        }
        fields["confusions"] = confusions;
        if (result.spans) {
          fields["f1"] = result.spans->f1();
          fields["precision"] = result.spans->precision.share();
          fields["recall"] = result.spans->recall.share();
        }
        return fields;
      });
  m.def(
      "train_tagger",
      [](const nb::list& symbols, const nb::list& tags, int order,
         std::optional<Index> lexical_count, int n_threads) {
        const TaggedCorpus corpus = corpus_of(symbols, tags);
        return NamedTagger(run(n_threads, [&](auto& execution) {
          return Tagger(train_tagger(corpus, {order, lexical_count}, execution));
        }));
      },
      "symbols"_a, "tags"_a, "order"_a, "lexical_count"_a.none(), "n_threads"_a);
}

const Bindings bindings([](nb::module_& m) {
  bind_tagger(m);
  m.def("read_tagged", read_lists);
  m.def("find_spans", [](const std::vector<std::string>& tags) {
    std::vector<std::tuple<Index, Index, std::string>> spans;
    for (const auto& [begin, end, type] : find_spans(Texts(tags.begin(), tags.end()))) {
      spans.emplace_back(begin, end, type);
    }
    return spans;
  });
  nb::class_<PinyinDecoder>(m, "PinyinDecoder")
      .def("__init__", [](PinyinDecoder* self,
                          const NamedTagger& named) { new (self) PinyinDecoder(named.tagger); })
      .def("convert", [](const PinyinDecoder& self, std::string_view keys, Index count) {
        std::vector<std::tuple<std::string, std::string, double>> result;
        for (auto& [text, syllables, score] :
             run(1, [&](auto& execution) { return self.convert(keys, count, execution); })) {
          result.emplace_back(std::move(text), std::move(syllables), score);
        }
        return result;
      });
});

}  // namespace
}  // namespace covey::python
