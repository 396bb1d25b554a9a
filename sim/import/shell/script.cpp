#include "sim/import/shell/script.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <span>
#include <utility>

#include "models/units/lists.hpp"
#include "sim/import/shell/assignment.hpp"
#include "sim/import/shell/expansion.hpp"
#include "sim/import/shell/syntax.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using Kind = ShellNode::Kind;
using Verdict = std::optional<bool>;  // Whether a command succeeds, where that can be told.
using Variables = std::map<std::string, ShellValue>;

constexpr std::size_t largest_script = std::size_t{1} << 20;
constexpr std::size_t work_of_a_step = 64;
constexpr int deepest_call = 200;
constexpr auto declarers =
    std::to_array<std::string_view>({"export", "local", "declare", "readonly", "typeset"});
constexpr auto harmless_commands =
    std::to_array<std::string_view>({":", "true", "echo", "printf", "set", "cd", "mkdir"});

constexpr std::array launch_variables{"NGPU",   "MODULE",         "CONFIG",
                                      "NNODES", "NPROC_PER_NODE", "CUDA_VISIBLE_DEVICES"};

/// One word that is a whole command line for a trainer.
bool holds_a_launch(const std::string& word) {
  const auto starts = {".py ", "torchrun ", "accelerate launch ", "llamafactory-cli ", "axolotl train "};
  return std::ranges::any_of(starts, [&](const char* start) { return word.find(start) != word.npos; });
}

std::vector<std::string> all_words(const ShellValue& value) {
  std::vector<std::string> words;
  for (const std::string& element : value) {
    for (const std::string_view word : words_of(element, " \t\n")) words.emplace_back(word);
  }
  return words;
}

/// The words that both sides begin with, and then the rest of each, marked.
ShellValue blended(const ShellValue& first, const ShellValue& second, const std::string& mark) {
  const std::vector<std::string> a = all_words(first);
  const std::vector<std::string> b = all_words(second);
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  ShellValue words(a.begin(), rest_of_a);
  for (const auto& rest : {std::span(rest_of_a, a.end()), std::span(rest_of_b, b.end())}) {
    for (const std::string& word : rest) words.push_back(mark + word);
  }
  if (first.size() > 1 || second.size() > 1) return words;
  return {joined_by(words, " ")};
}

class Interpreter {
 public:
  Interpreter(const std::string& file, const std::map<std::string, std::string>& environment) : file_(file) {
    for (const auto& [name, value] : environment)
      shell_.variables[name] = {shell_.given[name] = unmarkable(value)};
    for (int position = 1; environment.contains(std::to_string(position)); ++position) {
      shell_.variables["@"].push_back(unmarkable(environment.at(std::to_string(position))));
    }
  }

  ShellReading read(std::string_view text) {
    try {
      run_text(text, 1);
    } catch (const BadValue& error) {
      refuse_file(at_line(file_, shell_.line), error.what());
    }
    reading_.unset_names = std::move(shell_.unset_names);
    reading_.environment_read = std::move(shell_.given_and_read);
    return std::move(reading_);
  }

 private:
  enum class Flow { goes_on, failed, ended, gave_up, returned, broke, continued };
  /// The variables at a `return`, `break` or `continue` that may or may not be taken.
  struct Departure {
    Flow flow;
    int loop;  // The depth of the one that it leaves.
    int line;
    Variables variables;
  };

  [[nodiscard]] bool skipping() const { return flow_ >= Flow::ended; }

  Verdict run_text(std::string_view text, int line) {
    shell_.spend(text.size() * 4);
    return run(scripts_.emplace_back(parse_shell(text, file_, line)));
  }

  Verdict run(const ShellNode& node) {
    if (skipping()) return std::nullopt;
    if (++depth_ > deepest_call) throw BadValue("its functions or branches nest too deeply");
    shell_.line = node.line;
    shell_.spend(work_of_a_step);
    const Verdict verdict = dispatch(node);
    --depth_;
    return verdict;
  }

  Verdict dispatch(const ShellNode& node) {
    const std::vector<ShellNode>& parts = node.children;
    const auto part = [&](std::size_t index) { return [&, index] { return run(parts[index]); }; };
    Verdict last = true;
    switch (node.kind) {
      case Kind::command: return command(node);
      case Kind::both: return choose(run(parts[0]), node.line, part(1), [] { return false; });
      case Kind::either: return choose(run(parts[0]), node.line, [] { return true; }, part(1));
      case Kind::branch: return choose(run(parts[0]), node.line, part(1), part(2));
      case Kind::loop: return loop(node);
      case Kind::subshell: return in_subshell(part(0));
      case Kind::for_each: return for_each(node);
      case Kind::selection: return select(shell_.text(node.words[0].text), parts);
      case Kind::function: functions_[node.words[0].text] = &parts[0]; return true;
      case Kind::arm:
      case Kind::sequence:
      case Kind::negation:
        for (const ShellNode& child : parts) last = run(child);
    }
    return node.kind == Kind::negation && last ? Verdict(!*last) : last;
  }

  /// With no verdict, both sides are read and what they leave is blended. A side that exits is a guard.
  Verdict choose(Verdict condition, int line, const std::function<Verdict()>& yes,
                 const std::function<Verdict()>& no) {
    if (condition) return *condition ? yes() : no();
    if (skipping()) return std::nullopt;
    const int outer = std::exchange(undecided_line_, line);
    Variables other = copy_of_variables();
    flow_ = Flow::goes_on;
    const Verdict first = yes();
    const Flow first_flow = std::exchange(flow_, Flow::goes_on);
    const int first_loop = left_loop_;
    std::swap(other, shell_.variables);
    const Verdict second = no();
    undecided_line_ = outer;
    join({first_flow, first_loop, line, std::move(other)});
    return first == second ? first : std::nullopt;
  }

  /// Of two sides of a branch: the one that has just been read, and another.
  void join(Departure other) {
    const auto exits = [](Flow side) { return side > Flow::goes_on && side <= Flow::gave_up; };
    if (exits(other.flow)) {
      if (exits(flow_)) flow_ = Flow::goes_on;
      return;
    }
    if (other.flow == flow_ && (flow_ < Flow::broke || other.loop == left_loop_))
      return blend(other.variables, other.line);
    if (other.flow == Flow::goes_on || exits(flow_)) {
      std::swap(other.flow, flow_);
      std::swap(other.loop, left_loop_);
      std::swap(other.variables, shell_.variables);
    }
    if (!exits(other.flow)) departures_.push_back(std::move(other));
  }

  /// Ends the function, loop or turn that `flow` leaves, and that began when `since` departures were open.
  void land(Flow flow, std::size_t since) {
    const auto ends_here = [&](Flow taken, int loop) {
      return taken == flow && (flow == Flow::returned || loop == loops_);
    };
    if (ends_here(flow_, left_loop_)) flow_ = Flow::goes_on;
    for (std::size_t at = departures_.size(); at-- > since;) {
      shell_.spend(1);
      if (!ends_here(departures_[at].flow, departures_[at].loop)) continue;
      Departure departure = std::move(departures_[at]);
      departures_.erase(departures_.begin() + static_cast<std::ptrdiff_t>(at));
      departure.flow = Flow::goes_on;
      join(std::move(departure));
    }
  }

  Variables copy_of_variables() {
    for (const auto& [name, value] : shell_.variables) {
      shell_.spend(1);
      for (const std::string& element : value) shell_.spend(1 + element.size() / 8);
    }
    return shell_.variables;
  }

  Verdict in_subshell(const std::function<Verdict()>& inner) {
    Variables outer = copy_of_variables();
    const std::size_t since = departures_.size();
    const Verdict verdict = inner();
    departures_.resize(since);
    shell_.variables = std::move(outer);
    flow_ = Flow::goes_on;
    return verdict;
  }

  void blend(Variables& other, int line) {
    const std::string mark =
        unknown_mark(fmt::format("it depends on line {}, whose result is known only at run time", line));
    for (const auto& [name, value] : shell_.variables) other.try_emplace(name);
    for (const auto& [name, value] : other) {
      ShellValue& kept = shell_.variables[name];
      if (kept == value) continue;
      kept = blended(value, kept, mark);
      for (const std::string& element : kept) shell_.spend(element.size());
    }
  }

  /// One turn of a loop, which may not be taken.
  void turn(Verdict taken, const ShellNode& body, int line) {
    const std::size_t since = departures_.size();
    choose(taken, line, [&] { return run(body); }, [] { return true; });
    land(Flow::continued, since);
  }

  /// How often it turns is not followed, so whatever it changes is in doubt.
  Verdict loop(const ShellNode& node) {
    const std::size_t since = departures_.size();
    ++loops_;
    turn(run(node.children[0]) == false ? Verdict(false) : std::nullopt, node.children[1], node.line);
    land(Flow::broke, since);
    --loops_;
    return true;
  }

  Verdict for_each(const ShellNode& node) {
    const std::size_t since = departures_.size();
    ++loops_;
    for (const std::string& item : arguments(std::span(node.words).subspan(1), true)) {
      if (skipping() || (doubt_in(item) && without_unset_marks(item).empty())) continue;
      shell_.variables[node.words[0].text] = {item};
      const bool open_ended = doubt_in(item) || item.find_first_of("*{") != item.npos;
      turn(open_ended ? std::nullopt : Verdict(true), node.children[0], node.line);
    }
    land(Flow::broke, since);
    --loops_;
    return true;
  }

  Verdict select(const std::string& subject, std::span<const ShellNode> arms) {
    if (arms.empty()) return true;
    if (++depth_ > deepest_call) throw BadValue("a `case` has too many arms");
    Verdict matches = false;
    for (const ShellWord& pattern : arms.front().words) {
      const std::vector<std::string> test{subject, "==", shell_.text(pattern.text)};
      const Verdict one = pattern.text == "*" ? Verdict(true) : shell_test(test, true);
      if (matches != true && one != false) matches = one;
    }
    const Verdict verdict = choose(
        matches, arms.front().line, [&] { return run(arms.front()); },
        [&] { return select(subject, arms.subspan(1)); });
    --depth_;
    return verdict;
  }

  std::vector<std::string> arguments(std::span<const ShellWord> words, bool splits) {
    std::vector<std::string> all;
    for (const ShellWord& word : words) {
      const std::vector<std::string> more =
          splits ? shell_.fields(word.text) : ShellValue{shell_.text(word.text)};
      append(all, more);
    }
    return all;
  }

  Verdict command(const ShellNode& node) {
    const auto name = std::ranges::find_if_not(node.words, ShellAssigner::is_assignment);
    const std::span<const ShellWord> assignments(node.words.begin(), name);
    const std::span<const ShellWord> words(name, node.words.end());
    if (words.empty()) {
      for (const ShellWord& word : assignments) assigner_.assign(word);
      return true;
    }
    const std::string& first = words.front().text;
    if (contains(declarers, first)) {
      assigner_.declare(words, calls_ > 0);
      return true;
    }
    if (first.starts_with("((")) {
      const std::string value = assigner_.calculate(std::string_view(first).substr(2, first.size() - 4));
      return doubt_in(value) ? std::nullopt : Verdict(value != "0");
    }
    if (first == "[[" || first == "[" || first == "test") {
      std::vector<std::string> operands = arguments(words.subspan(1), false);
      if (first != "test" && !operands.empty()) operands.pop_back();
      return shell_test(operands, first == "[[");
    }
    std::vector<std::string> expanded = arguments(words, true);
    if (node.here_document) {
      const auto& [body, expands] = *node.here_document;
      const bool teed = first == "tee" && expanded.size() > 1;
      const std::string target = teed ? expanded.back() : shell_.text(node.written_file);
      reading_.written_files[target] = expands ? shell_.here_document(body) : body;
    }
    if (expanded.empty()) return true;
    if (assignments.empty()) return invoke(std::move(expanded), node.line);
    assigner_.open_scope();
    for (const ShellWord& word : assignments) {
      assigner_.make_local(word);
      assigner_.assign(word);
    }
    const Verdict verdict = invoke(std::move(expanded), node.line);
    assigner_.close_scope();
    return verdict;
  }

  Verdict call_function(const ShellNode& body, const ShellValue& given) {
    const std::size_t since = departures_.size();
    ShellValue outer = std::exchange(shell_.variables["@"], given);
    assigner_.open_scope();
    ++calls_;
    const int outer_loops = std::exchange(loops_, 0);
    const Verdict verdict = run(body);
    const bool one_way = departures_.size() == since;
    if (flow_ == Flow::gave_up) flow_ = Flow::returned;
    land(Flow::returned, since);
    loops_ = outer_loops;
    --calls_;
    assigner_.close_scope();
    shell_.variables["@"] = std::move(outer);
    return one_way ? verdict : std::nullopt;
  }

  Verdict invoke(std::vector<std::string> words, int line) {
    const std::string name = words.front();
    const ShellValue rest(words.begin() + 1, words.end());
    if (const auto function = functions_.find(name); function != functions_.end())
      return call_function(*function->second, rest);
    if (name == "eval") return run_text(joined_by(rest, " "), line);
    if (assigner_.run_builtin(name, rest)) return std::nullopt;
    if (contains(harmless_commands, name) || name == "false") return name != "false";
    if (name == "break" || name == "continue") {
      if (loops_ == 0) return true;
      const double levels = rest.empty() ? 1 : plain_number(rest.front()).value_or(1);
      flow_ = name == "break" ? Flow::broke : Flow::continued;
      left_loop_ = loops_ + 1 - static_cast<int>(std::clamp<double>(levels, 1, loops_));
    } else if (name == "return" || name == "exit") {
      // One that fails is a check of the environment, which a real run would pass.
      const bool fails = !rest.empty() && rest.front() != "0";
      if (name == "return") flow_ = fails ? Flow::gave_up : Flow::returned;
      if (name == "exit") flow_ = fails ? Flow::failed : Flow::ended;
    } else {
      return launch(std::move(words), line);
    }
    return std::nullopt;
  }

  /// Takes out of `words` the script that they hand on: after `bash -c`, in a launcher's quoted argument, or
  /// in a here-document.
  std::string handed_on(std::vector<std::string>& words) {
    const auto is_shell = [](const std::string& word) {
      return word.ends_with("bash") || word == "sh" || word.ends_with("/sh");
    };
    const auto shell = std::ranges::adjacent_find(words, [&](const std::string& a, const std::string& b) {
      return is_shell(a) && b.starts_with('-') && b.ends_with('c');
    });
    if (words.end() - shell > 2) {
      std::string inner = shell[2];
      words.erase(shell, words.end());
      return inner;
    }
    if (const auto quoted = std::find_if(words.begin() + 1, words.end(), holds_a_launch);
        quoted != words.end()) {
      std::string inner = quoted->starts_with('-') ? quoted->substr(quoted->find('=') + 1) : *quoted;
      words.erase(quoted);
      return inner;
    }
    const bool submits = words.front() == "sbatch";
    if (!submits && !std::ranges::any_of(words, is_shell)) return "";
    auto script = reading_.written_files.find(words.back());
    if (script == reading_.written_files.end())
      script = reading_.written_files.find("");  // Its standard input.
    if (script == reading_.written_files.end()) return "";
    if (submits && reading_.submitted.empty()) reading_.submitted = script->second;
    return reading_.written_files.extract(script).mapped();
  }

  Verdict launch(std::vector<std::string> words, int line) {
    const std::string inner = handed_on(words);
    for (const std::vector<std::string>& launcher : launchers_) {
      for (const std::string& word : launcher) shell_.spend(1 + word.size());
    }
    ShellCommand& command =
        reading_.commands.emplace_back(ShellCommand{words, line, undecided_line_, launchers_});
    for (const char* name : launch_variables) {
      const auto found = shell_.variables.find(name);
      if (found == shell_.variables.end() || found->second.empty()) continue;
      shell_.spend(found->second.front().size());
      command.variables[name] = found->second.front();
    }
    if (inner.empty()) return std::nullopt;
    launchers_.push_back(std::move(words));
    in_subshell([&] { return run_text(inner, line); });
    launchers_.pop_back();
    return std::nullopt;
  }

  const std::string& file_;
  ShellExpander shell_;
  ShellAssigner assigner_{shell_};
  ShellReading reading_;
  std::deque<ShellNode> scripts_;  // Functions point into them.
  std::map<std::string, const ShellNode*> functions_;
  Flow flow_ = Flow::goes_on;
  std::vector<Departure> departures_;
  std::vector<std::vector<std::string>> launchers_;
  int undecided_line_ = 0;
  int calls_ = 0;
  int loops_ = 0;
  int left_loop_ = 0;  // By the last `break` or `continue`.
  int depth_ = 0;
};

}  // namespace

ShellReading read_shell_script(std::string_view text, const std::string& file,
                               const std::map<std::string, std::string>& environment) {
  if (text.size() > largest_script) refuse_file(file, "is larger than the limit of 1 MiB for a script");
  std::string script;
  for (const std::string_view line : lines_of(text, file)) {
    // A space that strayed in behind a final backslash was never meant.
    script.append(trimmed(line).ends_with('\\') ? line.substr(0, line.rfind('\\') + 1) : line)
        .push_back('\n');
  }
  return Interpreter(file, environment).read(unmarkable(std::move(script)));
}

}  // namespace clustersim
