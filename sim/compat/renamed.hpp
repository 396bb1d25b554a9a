#pragma once

namespace clustersim {

struct StudyRunner;
struct NumericInput;
class JobNodes;
class NodeTable;
class UplinkSharing;
struct ClusterServices;
class RunningJob;
class SharedStorage;
class SavedCheckpoints;

using Lab [[deprecated("use StudyRunner")]] = StudyRunner;
using Knob [[deprecated("use NumericInput")]] = NumericInput;
using Crew [[deprecated("use JobNodes")]] = JobNodes;
using Roster [[deprecated("use NodeTable")]] = NodeTable;
using Crowd [[deprecated("use UplinkSharing")]] = UplinkSharing;
using Premises [[deprecated("use ClusterServices")]] = ClusterServices;
using Tenant [[deprecated("use RunningJob")]] = RunningJob;
using StorageCommons [[deprecated("use SharedStorage")]] = SharedStorage;
using CheckpointShelf [[deprecated("use SavedCheckpoints")]] = SavedCheckpoints;

}  // namespace clustersim
