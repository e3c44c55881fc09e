#include "examples/text/tokenizer/pipeline_json.h"

#include <string>
#include <utility>
#include <vector>

#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

using nlohmann::json;

// The steps of one stage, which is null, one step, or a Sequence with its steps under `list`.
std::vector<json> Steps(const json& stage, const char* list) {
  if (stage.is_null()) return {};
  if (stage.at("type") != "Sequence") return std::vector<json>(1, stage);
  std::vector<json> steps;
  for (const json& inner : stage.at(list)) {
    for (json& step : Steps(inner, list)) steps.push_back(std::move(step));
  }
  return steps;
}

[[noreturn]] void RefuseStep(const char* stage, const json& step) {
  Refuse(stage, " ", step.at("type").dump(),
         " is not supported in this place or form: ", step.dump());
}

bool IsReplace(const json& step, std::string_view from, std::string_view to) {
  return step.at("type") == "Replace" && step.at("pattern").value("String", "") == from &&
         step.value("content", "") == to;
}

void ReadNormalizer(const json& stage, Pipeline& pipeline) {
  for (const json& step : Steps(stage, "normalizers")) {
    if (step.at("type") == "NFC") {
      pipeline.normalizers.push_back(Normalizer::kNfc);
    } else if (step.at("type") == "Prepend" && step.value("prepend", "") == kSpaceMark) {
      pipeline.normalizers.push_back(Normalizer::kPrependSpaceMark);
    } else if (IsReplace(step, " ", kSpaceMark)) {
      pipeline.normalizers.push_back(Normalizer::kMarkSpaces);
    } else {
      RefuseStep("normalizer", step);
    }
  }
}

// The files' patterns are written for another engine, so only those that are known to mean the same
// in PCRE2 are taken.
Pattern ReadSplit(const json& step) {
  const std::string pattern = step.at("pattern").value("Regex", "");
  if (step.at("behavior") == "Isolated" && !IsSet(step, "/invert")) {
    for (const std::string_view known : {kGpt2Words, kLlama3Words, kQwen2Words, kTekkenWords}) {
      if (pattern == known) return Pattern(known);
    }
  }
  RefuseStep("pre_tokenizer", step);
}

void ReadMetaspace(const json& step, Pipeline& pipeline) {
  // Older files have a switch in place of the scheme.
  const std::string scheme =
      step.value("prepend_scheme", step.value("add_prefix_space", true) ? "always" : "never");
  if (step.value("replacement", "") != kSpaceMark ||
      (scheme != "always" && scheme != "first" && scheme != "never")) {
    RefuseStep("pre_tokenizer", step);
  }
  pipeline.marks_spaces = true;
  if (scheme != "never") pipeline.prefix = scheme == "first" ? Prefix::kFirst : Prefix::kAlways;
  if (step.value("split", true)) pipeline.splits.emplace_back("▁[^▁]*");
}

void ReadPreTokenizer(const json& stage, Pipeline& pipeline) {
  const std::vector<json> steps = Steps(stage, "pretokenizers");
  for (const json& step : steps) {
    const json& type = step.at("type");
    if (type == "Metaspace" && &step == &steps.front()) {
      ReadMetaspace(step, pipeline);
    } else if (type == "Digits") {
      pipeline.splits.emplace_back(IsSet(step, "/individual_digits") ? kEachDigit : R"(\p{N}+)");
    } else if (type == "Split") {
      pipeline.splits.push_back(ReadSplit(step));
    } else if (type == "ByteLevel" && &step == &steps.back()) {
      if (IsSet(step, "/add_prefix_space"))
        Refuse("pre_tokenizer/add_prefix_space is not supported");
      if (step.value("use_regex", true)) pipeline.splits.emplace_back(kGpt2Words);
      pipeline.byte_level = true;
    } else {
      RefuseStep("pre_tokenizer", step);
    }
  }
}

void ReadDecoder(const json& stage, Pipeline& pipeline) {
  const std::vector<json> steps = Steps(stage, "decoders");
  const auto is = [&](size_t i, const char* type) { return steps[i].at("type") == type; };
  if (pipeline.byte_level) {
    if (steps.size() != 1 || !is(0, "ByteLevel")) Refuse("decoder must be ByteLevel");
    return;
  }
  pipeline.strips_first_space = steps.size() == 4 && is(3, "Strip") &&
                                steps[3].at("content") == " " && steps[3].at("start") == 1 &&
                                steps[3].at("stop") == 0;
  if (steps.size() != (pipeline.strips_first_space ? 4U : 3U) ||
      !IsReplace(steps[0], kSpaceMark, " ") || !is(1, "ByteFallback") || !is(2, "Fuse")) {
    Refuse("decoder must be Replace, ByteFallback and Fuse, and at most a Strip of one space");
  }
}

void ReadPostProcessor(const json& stage, Pipeline& pipeline) {
  bool has_template = false;
  for (const json& step : Steps(stage, "processors")) {
    if (step.at("type") == "ByteLevel") continue;  // it changes only the offsets
    if (step.at("type") != "TemplateProcessing" || std::exchange(has_template, true)) {
      RefuseStep("post_processor", step);
    }
    int texts = 0;
    for (const json& piece : step.at("single")) {
      if (piece.contains("Sequence")) {
        ++texts;
        continue;
      }
      const std::string name = piece.at("SpecialToken").at("id");
      for (const json& id : step.at("special_tokens").at(name).at("ids")) {
        (texts == 0 ? pipeline.before : pipeline.after).push_back(TokenId(id));
      }
    }
    if (texts != 1) Refuse("a post_processor must have the text once");
  }
}

Pipeline AsWritten(const json& tokenizer) {
  Pipeline pipeline;
  ReadNormalizer(tokenizer.value("normalizer", json()), pipeline);
  ReadPreTokenizer(tokenizer.value("pre_tokenizer", json()), pipeline);
  if (pipeline.byte_level == IsSet(tokenizer, "/model/byte_fallback")) {
    Refuse("exactly one of a ByteLevel pre_tokenizer and model/byte_fallback is needed");
  }
  pipeline.ignore_merges = IsSet(tokenizer, "/model/ignore_merges");
  ReadDecoder(tokenizer.value("decoder", json()), pipeline);
  return pipeline;
}

// A folder has GPT-2's class also when it names none, so a file that describes another tokenizer is
// more likely a mistake than something to overrule. SmolLM2's has Digits first, which the class
// leaves out.
void RequirePipelineOfGpt2(const json& tokenizer) {
  RequireOff(tokenizer, {"/normalizer", "/model/ignore_merges", "/model/byte_fallback"});
  std::vector<json> steps = Steps(tokenizer.value("pre_tokenizer", json()), "pretokenizers");
  if (!steps.empty() && steps[0].at("type") == "Digits") steps.erase(steps.begin());
  if (steps.size() != 1 || steps[0].at("type") != "ByteLevel") {
    Refuse("pre_tokenizer must be ByteLevel");
  }
  if (IsSet(steps[0], "/add_prefix_space"))
    Refuse("pre_tokenizer/add_prefix_space is not supported");
  if (!steps[0].value("use_regex", true)) Refuse("pre_tokenizer/use_regex must be true");
  Pipeline written = Pipeline::ByteLevel({});
  if (IsSet(tokenizer, "/decoder")) ReadDecoder(tokenizer["decoder"], written);
  ReadPostProcessor(tokenizer.value("post_processor", json()), written);
  if (!written.before.empty() || !written.after.empty()) {
    Refuse("a post_processor that adds tokens is not supported for GPT2Tokenizer");
  }
}

Pipeline OfClass(const Options& options, const json& tokenizer) {
  if (options.kind == TokenizerClass::kGeneric) return AsWritten(tokenizer);
  if (options.kind == TokenizerClass::kLlama) {
    if (!IsSet(tokenizer, "/model/byte_fallback")) {
      Refuse("LlamaTokenizer needs model/byte_fallback");
    }
    if (!options.add_prefix_space) return Pipeline::SentencePiece(Prefix::kNever);
    return Pipeline::SentencePiece(options.legacy ? Prefix::kAlways : Prefix::kFirst);
  }
  if (options.kind == TokenizerClass::kQwen2) {
    RequireOff(tokenizer, {"/model/byte_fallback"});
    Pipeline pipeline = Pipeline::ByteLevel({Pattern(kQwen2Words)});
    pipeline.normalizers = {Normalizer::kNfc};
    return pipeline;
  }
  if (!tokenizer.is_null()) RequirePipelineOfGpt2(tokenizer);
  return Pipeline::ByteLevel({Pattern(kGpt2Words)});
}

}  // namespace

// Truncation and padding are not read: a call that does not ask for them gets neither.
Pipeline ReadPipeline(const Options& options, const json& tokenizer) {
  if (tokenizer.is_null()) return OfClass(options, tokenizer);
  if (tokenizer.value(json::json_pointer("/model/type"), "BPE") != "BPE") {
    Refuse("model/type must be BPE");
  }
  RequireOff(tokenizer,
             {"/model/dropout", "/model/continuing_subword_prefix", "/model/end_of_word_suffix"});
  Pipeline pipeline = OfClass(options, tokenizer);
  ReadPostProcessor(tokenizer.value("post_processor", json()), pipeline);
  return pipeline;
}

}  // namespace text
