#pragma once

#include <array>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// Counts among the inputs whatever a scenario or its sets may name, for a command that writes though it may
/// not have read them. A broken scenario cannot be parsed, so each quoted text that is a file's path counts.
/// Throws InputError for an output.
void add_named_inputs(const std::string& path, const std::vector<std::string>& sets, const InputFiles& files);

/// Whoever gives both has chosen the layout, which is then no longer a guess.
inline constexpr std::array layout_fields{"job.parallelism.tensor", "job.parallelism.pipeline"};

/// A scenario as written: its files merged along `extends`, and then each `--set`.
class Document {
 public:
  /// `text` is the content of `path`, against whose folder other files are found. Throws InputError.
  Document(const std::string& text, const std::string& path, const std::vector<std::string>& sets,
           InputFiles files = {});

  [[nodiscard]] const Json& merged() const { return merged_; }
  /// Gives each problem the file and line, or the flag, that last gave its field or the nearest one above.
  void locate(Problems& problems) const;

 private:
  struct Layer {
    std::string origin;
    Json content;
    std::string text;  // Of a file.
  };

  void add_file(const std::string& text, const std::string& path, std::vector<std::string>& descendants);
  void add_set(const std::string& assignment);
  void add_layer(Layer layer);
  void drop_guess_of_a_given_layout();
  [[nodiscard]] const Layer* last_to_give(const std::string& field) const;

  std::string file_;
  InputFiles files_;
  std::vector<Layer> layers_;
  Json merged_ = Json::object();
};

/// `path`, or the config.json in that folder.
std::string model_config_path(const std::string& path, const InputFiles& files);

/// JSON Merge Patch (RFC 7396), where a preset's name stands for {"preset": NAME} if it meets an object.
void merge_over(Json& base, const Json& patch);
/// The same for whole scenarios, where a target is replaced and what the patch gives is no longer assumed.
void merge_scenario(Json& base, const Json& patch);
/// The value at a dotted path, or null.
const Json* find_path(const Json& root, const std::string& path);

}  // namespace clustersim
