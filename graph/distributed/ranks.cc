#include "weft/graph/distributed/ranks.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <utility>

#include "weft/core/error.h"
#include "weft/graph/distributed/digest.h"
#include "weft/graph/distributed/failure.h"

namespace weft::internal {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view kFailure = "a failure";
constexpr std::string_view kEnd = "the end of the program";
constexpr int64_t kKindsOfNews = 3;

/// A word as it travels. A text that does not fit follows in a second gather.
struct Header {
  std::array<char, 48> place;
  int64_t value;
  size_t text_size;
  std::array<char, 64> text;
};

/// Carries an error that every rank knows of out to `together`, without gaining context on the way.
struct Relayed {
  std::exception_ptr error;
};

template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string_view first_line(std::string_view text) {
  return text.empty() ? "nothing more" : text.substr(0, text.find('\n'));
}

}  // namespace

void Ranks::connect(std::unique_ptr<Transport> transport) {
  transport_ = std::move(transport);
  thread_ = std::this_thread::get_id();
}

Share Ranks::share_of(std::span<const int64_t> batch) const {
  const int64_t total = std::ssize(batch);
  const auto start = [&](int64_t of) { return total / size() * of + std::min(of, total % size()); };
  const int64_t first = start(rank());
  return {batch.subspan(first, start(rank() + 1) - first), first, total};
}

void Ranks::finish() {
  while (!transport_->advance()) std::this_thread::yield();
}

bool Ranks::wait_for_others(Patience patience) {
  const Clock::time_point start = Clock::now();
  for (bool has_announced = rank() > 0; !transport_->advance();) {
    const Clock::duration waited = Clock::now() - start;
    if (patience && waited > *patience) return false;
    // The others may be waiting for this rank to write.
    if (waited > 1s && !std::exchange(has_announced, true)) announce(News::AtMeeting);
    if (waited > 50ms) {
      std::this_thread::sleep_for(100us);
    } else {
      std::this_thread::yield();
    }
  }
  return true;
}

std::vector<Ranks::Word> Ranks::exchange(const Word& own, Patience patience) {
  thread_ = std::this_thread::get_id();
  const auto start_gather = [&](std::string_view bytes, size_t padded_size) {
    sent_.assign(bytes).resize(padded_size);
    received_.resize(padded_size * size());
    transport_->start_gather(std::as_bytes(std::span(sent_)), received_.data());
  };
  Header header = {.place = {}, .value = own.value, .text_size = own.text.size(), .text = {}};
  own.place.copy(header.place.data(), header.place.size() - 1);
  own.text.copy(header.text.data(), header.text.size());
  start_gather(bytes_of<Header>({&header, 1}), sizeof header);
  if (!wait_for_others(patience)) {
    has_given_up_ = true;
    return {};
  }
  ++meetings_;

  std::vector<Header> headers(size());
  std::memcpy(headers.data(), received_.data(), received_.size());
  const size_t longest = std::ranges::max(headers, {}, &Header::text_size).text_size;
  const bool texts_follow = longest > header.text.size();
  if (texts_follow) {
    start_gather(own.text, longest);
    finish();
  }
  std::vector<Word> words;
  words.reserve(headers.size());
  for (const Header& each : headers) {
    const char* text = texts_follow ? &received_[words.size() * longest] : each.text.data();
    words.push_back({each.place.data(), each.value, {text, each.text_size}});
  }
  return words;
}

std::vector<Ranks::Word> Ranks::hold_meeting(const Word& own) {
  if (size() == 1) return {own};
  std::vector<Word> words = exchange(own);
  if (const auto failed = std::ranges::find(words, kFailure, &Word::place); failed != words.end())
    throw Relayed{make_error({failed->value, failed->text}, failed - words.begin())};
  for (const Word& word : words) {
    if (word.place == words[0].place) continue;
    throw Relayed{std::make_exception_ptr(Error("the ranks are out of step: rank ",
                                                &word - words.data(), " is at ", word.place,
                                                " while rank 0 is at ", words[0].place))};
  }
  return words;
}

void Ranks::share_failure(Patience patience) {
  const Failure own = current_failure();
  const std::vector<Word> words =
      exchange({std::string(kFailure), own.kind, own.message}, patience);
  const auto is_own = [&](const Word& word) {
    return word.place == kFailure && word.text == own.message;
  };
  if (words.empty()) {
    shared_failure_ = make_error(own, rank());
  } else if (std::ranges::all_of(words, is_own)) {
    shared_failure_ = std::current_exception();
  } else {
    const auto first = std::ranges::find(words, kFailure, &Word::place);
    shared_failure_ = make_error({first->value, first->text}, first - words.begin());
  }
  std::rethrow_exception(shared_failure_);
}

void Ranks::together(const std::function<void()>& body, Patience patience) {
  if (size() == 1) return body();
  try {
    body();
    meet("the end of a call");
  } catch (const Relayed& relayed) {
    shared_failure_ = relayed.error;
    std::rethrow_exception(shared_failure_);
  } catch (...) {
    if (std::current_exception() == shared_failure_) throw;  // From a `together` within.
    share_failure(patience);
  }
}

int64_t Ranks::maximum(std::string_view place, int64_t value) {
  if (size() == 1) return value;
  return std::ranges::max(hold_meeting({std::string(place), value}), {}, &Word::value).value;
}

std::vector<std::string> Ranks::gather(std::string_view place, std::string_view text) {
  std::vector<std::string> texts(size());
  std::ranges::transform(hold_meeting({std::string(place), 0, std::string(text)}), texts.begin(),
                         &Word::text);
  return texts;
}

std::vector<double> Ranks::sum(std::string_view place, const std::vector<double>& values) {
  std::vector<double> sums(values.size());
  for (const std::string& bytes : gather(place, bytes_of<double>(values))) {
    std::vector<double> terms(sums.size());
    bytes.copy(reinterpret_cast<char*>(terms.data()), terms.size() * sizeof(double));
    std::ranges::transform(sums, terms, sums.begin(), std::plus());
  }
  return sums;
}

void Ranks::require_same(std::string_view place, const std::vector<std::string>& lines) {
  std::string own;
  for (const std::string& line : lines) own += line + '\n';
  const std::vector<std::string> digests = gather(place, Digest().add(own).text());
  const int64_t other =
      std::ranges::find_if(digests, [&](const auto& each) { return each != digests[0]; }) -
      digests.begin();
  if (other == size()) return;
  const std::vector<std::string> texts = gather(place, rank() == 0 || rank() == other ? own : "");
  const std::string_view first = texts[0];
  const std::string_view second = texts[other];
  const size_t common = std::ranges::mismatch(first, second).in1 - first.begin();
  const size_t line = first.substr(0, common).rfind('\n') + 1;
  throw InvalidArgument("the ranks disagree on ", place, ": rank 0 has ",
                        first_line(first.substr(line)), ", but rank ", other, " has ",
                        first_line(second.substr(line)));
}

// A notice holds the number of meetings before it, by which the others know one that is stale.
void Ranks::announce(News news) {
  transport_->send_notice(meetings_ * kKindsOfNews + static_cast<int64_t>(news));
  ++notices_;
}

int64_t Ranks::receive_notice() {
  int64_t notice = 0;
  transport_->start_receiving_notice(&notice);
  wait_for_others({});
  ++notices_;
  return notice;
}

void Ranks::write_on_first_rank(const std::function<void()>& write) {
  if (size() == 1 || thread_ != std::this_thread::get_id()) {  // Another thread may be training.
    if (rank() == 0) write();
    return;
  }
  if (rank() == 0) {
    try {
      write();
    } catch (...) {
      announce(News::Failed);
      throw;
    }
    return announce(News::Written);
  }
  int64_t notice = receive_notice();
  while (notice / kKindsOfNews < meetings_) notice = receive_notice();
  const auto news = static_cast<News>(notice % kKindsOfNews);
  if (news == News::Failed) throw IoError("rank 0 could not write the file");
  if (news == News::AtMeeting)
    throw IoError("only rank 0 writes models and checkpoints, and it has not saved this one");
}

void Ranks::leave(int status) {
  if (!transport_->is_ours_to_close()) return;
  // Another rank may end this one from here on.
  std::cout.flush();
  std::fflush(nullptr);
  const auto is_at_end = [](const Word& word) { return word.place == kEnd; };
  // With success, it goes on telling the others until they have ended too.
  while (!has_given_up_ && (status == 0 || thread_ == std::this_thread::get_id())) {
    const std::vector<Word> words = exchange({std::string(kEnd)}, status == 0 ? Patience() : 2s);
    if (!words.empty() && std::ranges::all_of(words, is_at_end)) {
      const int64_t total = maximum(kEnd, notices_);  // MPI wants every message received.
      while (notices_ < total) receive_notice();
      return transport_->close();
    }
    if (status != 0) break;
  }
  transport_->abort(status == 0 ? 1 : status);
}

Ranks& world() {
  static Ranks& ranks = *new Ranks;  // Never destroyed, since it serves until the program's end.
  return ranks;
}

}  // namespace weft::internal
