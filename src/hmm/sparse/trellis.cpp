// Backing off is exact: a node takes a shorter context's transition only for the candidates that
// its own context cannot read. All nodes that come to one context compete there first, so the work
// follows the transitions that exist, not nodes x candidates.
#include "hmm/sparse/trellis.h"

#include <algorithm>
#include <numeric>

#include "core/memory.h"
#include "core/require.h"

namespace covey::hmm::sparse {
namespace {

constexpr Index kMaskBits = 64;
constexpr Index kMaxId = std::numeric_limits<Id>::max();
constexpr Index kManyNodes = 1 << 22;
constexpr Index kNodesBetweenPolls = 1 << 14;

}  // namespace

void Trellis::run(const Graph& graph, std::span<const LatticeArc> arcs, Index length,
                  const Executor& executor) {
  graph_ = &graph;
  arcs_ = arcs;
  order_arcs(length);
  if (std::ssize(candidate_of_label_) < graph.n_labels()) {
    candidate_of_label_.resize(graph.n_labels(), kNone);
  }
  if (std::ssize(node_of_state_) < graph.n_states()) {
    node_of_state_.resize(graph.n_states());
    meeting_of_state_.resize(graph.n_states());
  }

  nodes_.assign(1, Node{});
  first_node_.assign({0, 1});
  Index polled = 0;
  for (Index position = 1; position <= length; ++position) {
    make_room();
    for (const Id arc : arcs_ending_at(position)) cross(arc);
    first_node_.push_back(static_cast<Id>(n_nodes()));
    if (n_nodes() - polled >= kNodesBetweenPolls) {
      executor.report({"decoding", position, length});
      polled = n_nodes();
    }
  }
}

void Trellis::make_room() {
  const Index needed = n_nodes() + graph_->n_states();
  if (n_nodes() < kManyNodes || needed <= static_cast<Index>(nodes_.capacity())) return;
  require<DataError>(needed < kMaxId, "the lattice has over 2^31 nodes; split the sequence");
  const Index capacity = std::min(2 * needed, kMaxId);
  check_memory(static_cast<double>(capacity * sizeof(Node)), "the lattice", "split the sequence");
  nodes_.reserve(capacity);
}

void Trellis::order_arcs(Index length) {
  require<DataError>(length >= 0 && std::max(length, std::ssize(arcs_)) < kMaxId,
                     "the lattice has {} positions and {} arcs; expected 0 to 2^31 - 2 of each",
                     length, arcs_.size());
  first_arc_.assign(length + 2, 0);
  for (Index i = 0; i < std::ssize(arcs_); ++i) {
    const auto& [begin, end, scores, labels] = arcs_[i];
    require<DataError>(0 <= begin && begin < end && end <= length,
                       "arc {} leads from {} to {}; expected 0 <= begin < end <= {}", i, begin, end,
                       length);
    require<DataError>(labels.empty() || labels.size() == scores.size(),
                       "arc {} has {} labels and {} scores", i, labels.size(), scores.size());
    ++first_arc_[end];
  }
  std::partial_sum(first_arc_.begin(), first_arc_.end(), first_arc_.begin());
  arc_order_.resize(arcs_.size());
  for (Id i = static_cast<Id>(arcs_.size()) - 1; i >= 0; --i) {
    arc_order_[--first_arc_[arcs_[i].end]] = i;
  }
}

void Trellis::cross(Id arc) {
  arc_ = arc;
  const Range sources = nodes_at(arcs_[arc].begin);
  const Index count = std::ssize(arcs_[arc].log_scores);
  const Index at_once = graph_->backs_off() ? kMaskBits : count;
  for (Index first = 0; first < count; first += at_once) {
    take_candidates({first, std::min(count, first + at_once)});
    meetings_.clear();
    offers_.clear();
    claims_.clear();
    for (Index node = sources.begin; node < sources.end; ++node) advance(static_cast<Id>(node));
    for (const Meeting& meeting : meetings_) settle(meeting);
    drop_candidates();
  }
}

void Trellis::take_candidates(Range range) {
  const LatticeArc& arc = arcs_[arc_];
  lowest_ = kMaxId;
  highest_ = 0;
  blocks_ = 0;
  for (Index i = range.begin; i < range.end; ++i) {
    const Label label = arc.labels.empty() ? static_cast<Label>(i) : arc.labels[i];
    const double score = arc.log_scores[i];
    require<DataError>(label >= 0 && label < graph_->n_labels(),
                       "arc {} has label {}, but there are {} labels", arc_, label,
                       graph_->n_labels());
    require<DataError>(is_score(score), "label {} has a log score of {} at position {}", label,
                       score, arc.begin);
    require<DataError>(candidate_of_label_[label] == kNone, "arc {} has label {} twice", arc_,
                       label);
    if (score == kImpossible) continue;
    lowest_ = std::min(lowest_, label);
    highest_ = std::max(highest_, label);
    blocks_ |= block_bit(label);
    labels_.push_back(label);
    scores_.push_back(score);
    candidate_of_label_[label] = static_cast<Id>(labels_.size()) - 1;
  }
}

void Trellis::drop_candidates() {
  for (const Label label : labels_) candidate_of_label_[label] = kNone;
  labels_.clear();
  scores_.clear();
}

/// Calls `found(candidate, transition)` for the state's own transitions that read a candidate.
template <class Found>
Trellis::Mask Trellis::match(const Graph::State& state, const Found& found) const {
  Mask readable = 0;
  const auto note = [&](Id candidate, Id transition) {
    readable |= Mask{1} << (candidate & (kMaskBits - 1));
    found(candidate, transition);
  };
  const auto n_candidates = static_cast<Id>(labels_.size());
  const Range near = graph_->around(state, lowest_, highest_);
  if (state.index != kNone && 2 * n_candidates < near.size()) {
    for (Id candidate = 0; candidate < n_candidates; ++candidate) {
      const Id transition = graph_->look_up(state, labels_[candidate]);
      if (transition != kNone) note(candidate, transition);
    }
  } else {
    for (auto transition = static_cast<Id>(near.begin); transition < near.end; ++transition) {
      const Id candidate = candidate_of_label_[graph_->label(transition)];
      if (candidate != kNone) note(candidate, transition);
    }
  }
  return readable;
}

void Trellis::advance(Id node) {
  Id id = nodes_[node].state;
  double score = nodes_[node].score;
  Mask unread = std::ssize(labels_) < kMaskBits ? (Mask{1} << labels_.size()) - 1 : ~Mask{0};
  while (id != kNone && unread != 0) {
    const Graph::State& state = graph_->state(id);
    if ((state.blocks & blocks_) != 0) {
      const auto take = [&](Id candidate, Id transition) {
        reach(node, score, candidate, transition);
      };
      unread &= ~(state.shared ? meet(id, node, score, unread) : match(state, take));
    }
    score += state.log_backoff;
    id = state.backoff;
  }
}

/// Lets a node compete for a shared state's transitions. Returns the candidates that they read.
inline Trellis::Mask Trellis::meet(Id state, Id node, double score, Mask unread) {
  Id& place = meeting_of_state_[state];
  if (place >= std::ssize(meetings_) || meetings_[place].state != state) {
    place = static_cast<Id>(meetings_.size());
    const auto first = static_cast<Id>(offers_.size());
    const Mask readable = match(graph_->state(state), [&](Id candidate, Id transition) {
      offers_.push_back({candidate, transition});
    });
    meetings_.push_back({state, kNone, first, static_cast<Id>(offers_.size()), readable});
  }
  Meeting& meeting = meetings_[place];
  stake(meeting, node, score, unread & meeting.readable);
  return meeting.readable;
}

inline void Trellis::stake(Meeting& meeting, Id node, double score, Mask wanted) {
  Id better = kNone;
  Id worse = meeting.best_claim;
  for (; wanted != 0 && worse != kNone && claims_[worse].score >= score;
       worse = claims_[worse].next) {
    wanted &= ~claims_[worse].candidates;
    better = worse;
  }
  if (wanted == 0) return;
  (better == kNone ? meeting.best_claim : claims_[better].next) = static_cast<Id>(claims_.size());
  claims_.push_back({score, wanted, node, worse});
  for (Id* link = &claims_.back().next; *link != kNone;) {
    Claim& beaten = claims_[*link];
    beaten.candidates &= ~wanted;
    if (beaten.candidates == 0) {
      *link = beaten.next;
    } else {
      link = &beaten.next;
    }
  }
}

void Trellis::settle(const Meeting& meeting) {
  for (Id i = meeting.first_offer; i < meeting.last_offer; ++i) {
    const auto [candidate, transition] = offers_[i];
    Id id = meeting.best_claim;
    while (id != kNone && (claims_[id].candidates >> candidate & 1) == 0) id = claims_[id].next;
    if (id != kNone) reach(claims_[id].node, claims_[id].score, candidate, transition);
  }
}

inline void Trellis::reach(Id node, double score, Id candidate, Id transition) {
  const Graph::Target& target = graph_->target(transition);
  const Node reached{score + target.log_probability + scores_[candidate], target.state, node, arc_,
                     transition};
  Id& place = node_of_state_[target.state];
  if (place >= first_node_.back() && place < n_nodes() && nodes_[place].state == target.state) {
    if (reached.score > nodes_[place].score) nodes_[place] = reached;
  } else if (reached.score != kImpossible) {
    place = static_cast<Id>(n_nodes());
    nodes_.push_back(reached);
  }
}

}  // namespace covey::hmm::sparse
