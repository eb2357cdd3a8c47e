#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <map>

#include "commands.hpp"
#include "io/messages/text.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("lumi-pack ") + version());
    app_.allow_extras();
    app_.footer(examples({"pack imagenet packed", "info packed", "pack --help"}) +
                "\n\nExit status: 0 done, 1 bad data or I/O, 2 bad usage.");
    add_pack();
    add_append();
    add_readers();
    add_viewers();
    // CLI11 would take 010 for an octal number.
    for (CLI::App* added : app_.get_subcommands({})) {
      for (CLI::Option* option :
           added->get_options([](CLI::Option* each) { return each->get_type_name().ends_with("INT"); })) {
        option->transform([](std::string text) {
          return text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
        });
      }
    }
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      refuse_unknown_words();
      throw UsageError(std::string(error.what()) + "; see --help");
    }
    refuse_unknown_words();
    if (!app_.get_subcommands().empty()) return actions_.at(app_.get_subcommands().front())(arguments_);
    std::cerr << app_.help();
    return exit_bad_usage;
  }

 private:
  using Action = int (*)(const Arguments&);

  static std::string examples(std::initializer_list<const char*> lines) {
    std::string text = "Examples:";
    for (const char* line : lines) text += std::string("\n  lumi-pack ") + line;
    return text;
  }

  CLI::App& command(const char* name, Action action, const char* purpose,
                    std::initializer_list<const char*> lines) {
    CLI::App* added = app_.add_subcommand(name, purpose)->footer(examples(lines));
    app_.require_subcommand(0, 1);
    actions_[added] = action;
    return *added;
  }

  void add_layout_options(CLI::App& to) {
    to.add_option("--layout", arguments_.pack.layout,
                  "auto (default), folders, masks, yolo, coco, voc, labelme, cvat, label-studio, kitti, "
                  "captions, table, webdataset, imagenet, idx or hdf5");
    to.add_option("--classes", arguments_.classes, "A file with one class a line, which sets their order")
        ->type_name("FILE");
    to.add_option("--labels", arguments_.labels,
                  "The table, COCO file, mask or folder of masks with the labels")
        ->type_name("FILE");
    to.add_option("--label-field", arguments_.pack.label_field, "The column or other field that is the label")
        ->type_name("NAME");
    to.add_option("--match", arguments_.pack.match,
                  "Describes the files of a field, as '{split}/{label}/*.jpg' or 'mask=masks/{id}.png' do")
        ->type_name("[FIELD=]PATTERN")
        ->allow_extra_args(false);
    to.add_option("--split", arguments_.pack.splits, "States a split, as val=holdout or test=test.txt do")
        ->type_name("NAME=FOLDER_OR_LIST")
        ->allow_extra_args(false);
    to.add_option("--separator", arguments_.pack.separator,
                  "The text between the classes in one label cell; none if a cell holds only one");
    to.add_option("--name-encoding", arguments_.pack.name_encoding,
                  "Of the names in a zip that does not say, such as cp850 or cp932");
    to.add_flag_callback(
          "--strict", [this] { arguments_.pack.strict = true; },
          "Fail if a picture or label cannot be used (default)")
        ->trigger_on_parse();
    to.add_flag_callback(
          "--no-strict", [this] { arguments_.pack.strict = false; }, "Leave out such a sample, and go on")
        ->trigger_on_parse();
  }

  void add_retry_option(CLI::App& to) {
    to.add_option("--retry-seconds", arguments_.pack.retry_seconds,
                  "How long to wait for storage that fails (default 300)");
  }

  // Those that `pack` and `append` share.
  void add_source_options(CLI::App& to) {
    to.add_option("--shard-size", arguments_.shard_size,
                  "Such as 512M. By default a 16th of the split, from 32M to 1G")
        ->type_name("SIZE");
    add_layout_options(to);
    to.add_option("--tile", arguments_.pack.tile,
                  "Cut large pictures and their masks into squares of this side")
        ->type_name("SIZE");
    to.add_option("--overlap", arguments_.pack.overlap, "The pixels that neighbouring squares share")
        ->type_name("N");
    to.add_option("--threads", arguments_.pack.threads,
                  "By default every usable core. More can help where opening a file is slow");
    add_retry_option(to);
  }

  void add_pack() {
    CLI::App& pack =
        command("pack", run_pack, "Pack a dataset into shards",
                {"pack imagenet packed", "pack download.zip --dry-run",
                 "pack roboflow.zip packed --format squashfs", "pack photos photos.h5 --resize 256",
                 "pack scans packed --match 'image=a/{id}.jpg' --match 'mask=b/{id}.png'",
                 "pack imagenet packed --task 3/16"});
    PackOptions& options = arguments_.pack;
    pack.add_option("SOURCE", arguments_.source, "A folder, an archive, a YOLO YAML file or an earlier pack")
        ->required();
    CLI::Option* dest = pack.add_option("DEST", arguments_.dest,
                                        "A folder for shards, or one file ending in .zip, .h5 or .sqfs")
                            ->required();
    const auto dry_run = [&options, dest] {
      options.dry_run = true;
      dest->required(false);
    };
    pack.add_flag_callback("--dry-run", dry_run,
                           "Say how SOURCE would be read, and write nothing; needs no DEST")
        ->trigger_on_parse();
    pack.add_option("--format", options.format, "zip (default), hdf5 or squashfs. All load equally fast");
    add_source_options(pack);
    pack.add_option("--resize", options.resize,
                    "Shrink larger pictures to this shorter side, with their labels. JPEGs stay JPEGs, and "
                    "other photos become PNG");
    pack.add_option("--encode", options.encode,
                    "keep (default), seekable, jpeg, png, raw or zstd. seekable loses nothing and loads "
                    "faster; with the last four, photos lose their alpha and metadata");
    pack.add_option("--quality", options.quality, "Of JPEGs that are written (default 90)");
    pack.add_option("--seed", options.seed, "Of the order in which training samples are stored (default 0)");
    pack.add_flag_callback(
        "--no-check", [&] { options.check = false; },
        "Read only each picture's header: packs faster, but finds less damage and loads slower");
    pack.add_flag("--overwrite", options.overwrite, "Replace the dataset in DEST once the new one is whole");
    pack.add_option("--task", arguments_.task, "Be task I of N, counting from 0, as in a job array")
        ->type_name("I/N")
        ->excludes(
            pack.add_flag("--distributed", arguments_.distributed, "Be one of the tasks of srun or mpirun"));
  }

  CLI::App& reader(const char* name, Action action, const char* purpose,
                   std::initializer_list<const char*> lines) {
    CLI::App& added = command(name, action, purpose, lines);
    added
        .add_option("DEST", arguments_.dest,
                    "A pack: a path, s3://bucket/prefix, REMOTE:bucket/prefix or https://")
        ->required();
    return added;
  }

  void add_append() {
    CLI::App& append =
        command("append", run_append, "Add more pictures to a pack", {"append packed new-photos"});
    append.add_option("DEST", arguments_.dest, "The folder of a pack")->required();
    append.add_option("SOURCE", arguments_.source, "As for pack; what the pack has already is left out")
        ->required();
    add_source_options(append);
  }

  void add_readers() {
    reader("info", run_info, "Describe a pack", {"info packed", "info packed --json"})
        .add_flag("--json", arguments_.json, "Print JSON");
    CLI::App& verify = reader("verify", run_verify, "Read every byte of a pack and name what is damaged",
                              {"verify packed", "verify packed --source imagenet"});
    verify
        .add_option("--source", arguments_.source,
                    "Also compare with this source, before you delete it. Hidden files are in no pack, and "
                    "are only listed")
        ->type_name("SOURCE")
        ->check([](const std::string& text) { return text.empty() ? "is an empty name" : ""; });
    verify.add_option("--name-encoding", arguments_.pack.name_encoding, "As it was given to pack");
    add_retry_option(verify);
    CLI::App& unpack =
        reader("unpack", run_unpack, "Write the original tree back", {"unpack packed restored"});
    unpack
        .add_option("DIR", arguments_.folder,
                    "Where the tree goes, without its times and permissions; no file there is replaced")
        ->required();
    add_retry_option(unpack);
    CLI::App& copy =
        command("copy", run_copy, "Copy a pack to or from LUMI-O or other S3 storage",
                {"copy packed lumi-465000001-private:data/packed", "copy s3://data/packed packed"});
    copy.add_option("PACK", arguments_.source, "A path, s3://bucket/prefix, REMOTE:bucket/prefix or https://")
        ->required();
    copy.add_option("DEST", arguments_.dest, "The same, apart from https://")->required();
    add_retry_option(copy);
    CLI::App& index =
        command("index", run_index, "Rebuild a pack's index, or index an archive to open it in place",
                {"index packed", "index tiny-imagenet-200.zip"});
    index
        .add_option("ARCHIVE_OR_DEST", arguments_.dest,
                    "A pack, or a zip, tar, SquashFS or HDF5 file. Its index is saved as ARCHIVE.lumi-index, "
                    "or under ~/.cache/lumi-pack if its folder is read-only")
        ->required();
    add_layout_options(index);
  }

  void add_viewers() {
    CLI::App& sheet = reader("preview", run_preview, "Draw a contact sheet with the labels on it",
                             {"preview packed -o sheet.png", "preview packed --split val --count 60"});
    sheet.add_option("-o,--output", arguments_.output, "A .png or .jpg file (default sheet.png)")
        ->type_name("FILE");
    sheet.add_option("--count", arguments_.preview.count, "How many pictures (default 24)");
    sheet.add_option("--seed", arguments_.preview.seed, "Chooses other pictures");
    sheet
        .add_option("--bands", arguments_.bands,
                    "The band to show, or three as red, green and blue, counted from 0")
        ->type_name("R,G,B")
        ->delimiter(',')
        ->allow_extra_args(false);

    CLI::App& mount = reader("mount", run_mount, "Show the original tree, read-only, through FUSE",
                             {"mount packed files     (and later: fusermount3 -u files)"});
    mount
        .add_option("DIR", arguments_.folder,
                    "An empty folder, which is made if need be. Mounting needs /dev/fuse and fusermount3")
        ->required();
    mount.add_flag("--foreground", arguments_.foreground, "Stay until Ctrl-C, and print each read error");

    CLI::App& bench = reader("bench", run_bench, "Measure images/s here, and say what limits it",
                             {"bench packed", "bench packed --threads 7 --seconds 60"});
    bench.add_option("--seconds", arguments_.seconds,
                     "For how long, unless the epoch ends first (default 20)");
    bench.add_option("--threads", arguments_.pack.threads, "By default this process's share of the cores");
    bench.add_option("--batch-size", arguments_.batch_size, "Default 64");
    for (CLI::App* viewer : {&sheet, &bench})
      viewer->add_option("--split", arguments_.split, "By default train");
  }

  // CLI11 would refuse them too, but with no suggestion.
  void refuse_unknown_words() const {
    std::vector<std::string> words = app_.remaining(true);
    std::erase(words, "--");
    if (words.empty()) return;
    const std::string word = words.front().substr(0, words.front().find('='));
    const bool in_command = !app_.get_subcommands().empty();
    std::vector<std::string> known;
    if (word.starts_with('-')) {
      for (const CLI::Option* option : (in_command ? app_.get_subcommands().front() : &app_)->get_options()) {
        if (option->nonpositional()) known.push_back(option->get_name());
      }
      throw UsageError(io::unknown_choice("option", word, known));
    }
    if (in_command) throw UsageError("unexpected argument \"" + words.front() + "\"; see --help");
    for (const CLI::App* added : app_.get_subcommands({})) known.push_back(added->get_name());
    throw UsageError(io::unknown_choice("command", word, known));
  }

  CLI::App app_{"Packs folders of small images into shards that stream fast from Lustre.", "lumi-pack"};
  Arguments arguments_;
  std::map<const CLI::App*, Action> actions_;
};

int complain(std::string_view message, int status) {
  std::cerr << "lumi-pack: " + std::string(message) + '\n';
  return status;
}

}  // namespace
}  // namespace lumi_pack::cli

int main(int argc, char** argv) {
  using namespace lumi_pack::cli;
  // A file size limit is then a failed write, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = CommandLine().run(argc, argv);
    return std::cout.flush() ? status : complain("cannot write to standard output", exit_failed);
  } catch (const Interrupted& interrupted) {
    complain("stopped; the same command goes on from here", exit_failed);
    std::raise(interrupted.signal);
    return exit_failed;
  } catch (const lumi_pack::UsageError& error) {
    return complain(error.what(), exit_bad_usage);
  } catch (const lumi_pack::Error& error) {
    return complain(error.what(), exit_failed);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", exit_failed);
  } catch (const std::exception& error) {
    return complain(lumi_pack::printable(error.what()), exit_failed);
  }
}
