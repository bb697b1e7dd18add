#pragma once

#include <span>
#include <vector>

#include "core/executor.h"
#include "hmm/sparse/graph.h"

namespace covey::hmm::sparse {

/// A state that can be reached at a position, and the last step of the best way there.
struct Node {
  double score = 0;
  Id state = 0;
  Id previous = kNone;
  Id arc = kNone;
  Id transition = kNone;
};

/// The Viterbi recursion over a lattice. It keeps its memory from one lattice to the next, and a
/// run takes no time in proportion to the size of the graph.
class Trellis {
 public:
  /// Borrows `graph` and `arcs` until the next run. A trellis whose run threw is of no more use.
  void run(const Graph& graph, std::span<const LatticeArc> arcs, Index length,
           const Executor& executor);

  const Graph& graph() const { return *graph_; }
  Index length() const { return std::ssize(first_node_) - 2; }
  const LatticeArc& arc(Id id) const { return arcs_[id]; }
  std::span<const Id> arcs_ending_at(Index position) const {
    return {arc_order_.data() + first_arc_[position], arc_order_.data() + first_arc_[position + 1]};
  }
  /// Node 0 is the start.
  const Node& node(Id id) const { return nodes_[id]; }
  Range nodes_at(Index position) const {
    return {first_node_[position], first_node_[position + 1]};
  }
  Index n_nodes() const { return std::ssize(nodes_); }

  LatticeStep step(Id arc, Id transition) const {
    return {arcs_[arc].begin, arcs_[arc].end, graph_->label(transition),
            graph_->target(transition).output};
  }

 private:
  /// A bit for each of the candidates in hand.
  using Mask = std::uint64_t;

  /// A transition of a shared state that reads a candidate.
  struct Offer {
    Id candidate;
    Id transition;
  };

  /// The candidates for which a node is the best so far to have come to a shared state.
  struct Claim {
    double score;
    Mask candidates;
    Id node;
    Id next;  ///< a claim with no higher score
  };

  /// A shared state that nodes have come to, on their own or by backing off.
  struct Meeting {
    Id state;
    Id best_claim;
    Id first_offer;
    Id last_offer;
    Mask readable;
  };

  void order_arcs(Index length);
  void make_room();
  void cross(Id arc);
  void take_candidates(Range range);
  void drop_candidates();
  void advance(Id node);
  Mask meet(Id state, Id node, double score, Mask unread);
  template <class Found>
  Mask match(const Graph::State& state, const Found& found) const;
  void stake(Meeting& meeting, Id node, double score, Mask wanted);
  void settle(const Meeting& meeting);
  void reach(Id node, double score, Id candidate, Id transition);

  const Graph* graph_ = nullptr;
  std::span<const LatticeArc> arcs_;
  std::vector<Id> arc_order_;  // by end
  std::vector<Id> first_arc_;
  std::vector<Node> nodes_;
  std::vector<Id> first_node_;

  Id arc_ = kNone;  // the one being crossed, and its candidates in hand
  std::vector<Label> labels_;
  std::vector<double> scores_;
  Label lowest_ = 0;
  Label highest_ = 0;
  std::uint64_t blocks_ = 0;
  std::vector<Id> candidate_of_label_;
  std::vector<Meeting> meetings_;
  std::vector<Offer> offers_;
  std::vector<Claim> claims_;

  // Never cleared: an entry counts only if what it points to is current and points back.
  std::vector<Id> node_of_state_;
  std::vector<Id> meeting_of_state_;
};

/// As `LatticeDecoder::decode`, from a trellis that has run.
std::vector<LatticePath> best_paths(const Trellis& trellis, Index count, const Executor& executor);

}  // namespace covey::hmm::sparse
