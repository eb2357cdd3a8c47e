#pragma once

#include <string>
#include <vector>

#include "lumi_pack/pack.hpp"
#include "lumi_pack/preview.hpp"

// What each command does once its arguments are parsed. Each returns the exit status.
namespace lumi_pack::cli {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_bad_usage = 2;

/// Thrown out of the library when a signal asks the command to stop.
struct Interrupted {
  int signal;
};

struct Arguments {
  std::string source;
  std::string dest;
  std::string folder;
  std::string classes;
  std::string labels;
  std::string shard_size;
  std::string task;
  bool distributed = false;
  bool json = false;
  PackOptions pack;

  std::string split;
  std::string output = "sheet.png";
  PreviewOptions preview;
  std::vector<int> bands;
  bool foreground = false;
  double seconds = 20;
  std::size_t batch_size = 64;
};

int run_pack(const Arguments& arguments);
int run_append(const Arguments& arguments);
int run_info(const Arguments& arguments);
int run_verify(const Arguments& arguments);
int run_unpack(const Arguments& arguments);
int run_copy(const Arguments& arguments);
int run_index(const Arguments& arguments);
int run_preview(const Arguments& arguments);
int run_mount(const Arguments& arguments);
int run_bench(const Arguments& arguments);

}  // namespace lumi_pack::cli
