// Intrusive lists, which never allocate. A member leaves its list by unlink(), or when destroyed.
#pragma once

#include <boost/intrusive/list.hpp>

namespace kedahttp::io {

/// The base of whatever stands in a List<T>.
template <typename T>
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::tag<T>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <typename T>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<Link<T>>,
                                    boost::intrusive::constant_time_size<false>>;

/// Empties the list, oldest first. `visit` may add to it, and what it adds stays.
template <typename T, typename Visit>
void TakeEach(List<T>& list, const Visit& visit) {
  List<T> taken;
  taken.swap(list);
  while (!taken.empty()) {
    T& member = taken.front();
    taken.pop_front();
    visit(member);
  }
}

/// `visit` may take any member out of the list.
template <typename T, typename Visit>
void VisitEach(List<T>& list, const Visit& visit) {
  TakeEach(list, [&](T& member) {
    list.push_back(member);
    visit(member);
  });
}

}  // namespace kedahttp::io
