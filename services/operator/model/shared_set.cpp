#include "operator/model/shared_set.h"

#include <iterator>
#include <utility>

namespace kedahttp::controller {

SharedSet::Iterator::Iterator(const SharedSet& set, Texts::const_iterator at)
    : set_(&set), at_(at) {
  if (at_ != set.stored_->end() && &*at_ == set.hidden_) ++at_;
}

SharedSet::Iterator& SharedSet::Iterator::operator++() {
  return *this = Iterator(*set_, std::next(at_));
}

SharedSet::Iterator SharedSet::Iterator::operator++(int) {
  return std::exchange(*this, Iterator(*set_, std::next(at_)));
}

void SharedSet::Assign(Texts texts, const std::string& own, Pool& pool) {
  hidden_ = nullptr;
  if (texts.empty()) return stored_.reset();
  const bool hides_own = !own.empty() && texts.insert(own).second;
  // What has not changed stays shared with the sets of an earlier pool.
  if (!stored_ || *stored_ != texts) stored_ = std::make_shared<const Texts>(std::move(texts));
  stored_ = *pool.known_.insert(stored_).first;
  if (hides_own) hidden_ = &*stored_->find(own);
}

bool SharedSet::contains(const std::string& text) const {
  return stored_ && stored_->contains(text) && (hidden_ == nullptr || *hidden_ != text);
}

SharedSet::Iterator SharedSet::begin() const {
  return stored_ ? Iterator(*this, stored_->begin()) : Iterator();
}

SharedSet::Iterator SharedSet::end() const {
  return stored_ ? Iterator(*this, stored_->end()) : Iterator();
}

}  // namespace kedahttp::controller
