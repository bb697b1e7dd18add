#pragma once

#include <utility>
#include <vector>

#include "neighbors/space.h"

namespace covey {

/// Union-find, by size and with path halving.
class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(count, -1), count_(count) {}

  Index count() const { return count_; }
  Index size(Id root) const { return -parents_[root]; }

  void prefetch(Id member) const { __builtin_prefetch(&parents_[member]); }

  Id find(Id member) {
    for (Id parent = parents_[member]; parent >= 0; parent = parents_[member]) {
      if (parents_[parent] < 0) return parent;
      member = parents_[member] = parents_[parent];
    }
    return member;
  }

  /// Returns false if they were in one set already.
  bool join(Id a, Id b) {
    a = find(a);
    b = find(b);
    if (a == b) return false;
    if (size(a) < size(b)) std::swap(a, b);
    parents_[a] += parents_[b];
    parents_[b] = a;
    --count_;
    return true;
  }

  /// Each member's set, numbered by first member.
  std::vector<Label> labels() {
    std::vector<Label> result(parents_.size(), -1);
    Label next = 0;
    for (Id member = 0; member < std::ssize(parents_); ++member) {
      Label& label = result[find(member)];
      if (label < 0) label = next++;
      result[member] = label;
    }
    return result;
  }

 private:
  std::vector<Id> parents_;  ///< minus the size, for a root
  Index count_;
};

}  // namespace covey
