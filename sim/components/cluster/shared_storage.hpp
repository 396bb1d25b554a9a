#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/components/storage/storage_system.hpp"

namespace clustersim {

class JobStorage;

/// The storage that the jobs of a cluster have in common: the tiers' bandwidth, their space, their books, and
/// what the caches hold of each data set. The specs must outlive it.
class SharedStorage final : public StorageClient {
 public:
  SharedStorage(Engine& engine, const ClusterSpec& cluster, const TierSpecs& tiers);

  [[nodiscard]] StorageSystem& whole() { return whole_; }
  /// GPU nodes are replaced by empty ones.
  void lose_nodes(int nodes) {
    lost_with_nodes_ = true;
    whole_.lose_nodes(nodes);
    lost_with_nodes_ = false;
  }
  /// No job will read it again.
  void forget(const std::string& data_set);
  [[nodiscard]] bool is_ingested(const std::string& data_set) const { return ingested_.contains(data_set); }
  void note_ingested(const std::string& data_set) { ingested_.insert(data_set); }

  void catch_up() override {}
  void contention_changed() override;
  void worker_lost(TierId tier, double share) override;

 private:
  friend JobStorage;
  /// One data set in one cache.
  struct Holding {
    Bytes size;
    Bandwidth demand;  // Of the jobs that read it now.
    Bytes room;
    Bytes held;
    std::uint64_t last_read = 0;
  };

  std::vector<ResourceId> resources_for(const StorageMap& part);
  void share_out_caches();
  void share_out(TierId tier);
  void recount(TierId tier);

  StorageSystem whole_;
  std::vector<JobStorage*> parts_;
  std::map<double, std::vector<ResourceId>> unused_resources_;  // By capacity.
  std::vector<std::map<std::string, Holding>> holdings_;        // By tier, and then by data set.
  std::set<std::pair<std::string, TierId>> stored_;             // The named data sets that have their space.
  std::set<std::string> ingested_;
  std::uint64_t reads_ = 0;
  bool lost_with_nodes_ = false;
  Ticks round_time_{};
  int rounds_ = 0;
};

/// What a job reads.
struct JobReads {
  std::string data_set;
  bool named = false;  // Other jobs may read it too, and it outlasts them all.
  const DataSpec* data = nullptr;
  Bandwidth demand;
};

/// One job's way to the tiers. The hops of its nodes are its own, and the others are shared.
class JobStorage final : public StorageSystem {
 public:
  /// `tiers` are the cluster's own, cut to the job's share, or none.
  JobStorage(SharedStorage& shared_storage, const ClusterSpec& cluster, const TierSpecs& tiers,
             JobReads reads);
  ~JobStorage() override;

  /// By tier, the space that it holds in the shared storage. The caller is to release it.
  std::vector<Bytes> hand_over();

  bool reserve(TierId tier, Bytes bytes) override;
  bool reserve_data_set(TierId tier, Bytes bytes) override;
  void release(TierId tier, Bytes bytes) override;
  [[nodiscard]] Bytes free_space(TierId tier) const override;
  void lose_nodes(int nodes) override;
  void book(TierId tier, const TierTraffic& traffic, double times, Seconds elapsed) override;
  void book_beforehand(const Transfer& transfer, Seconds time) override;
  void set_cached(TierId tier, Bytes bytes) override;
  [[nodiscard]] Bytes room_for_data(TierId tier) const override;
  [[nodiscard]] Bytes cached_beforehand(TierId tier) const override { return inherited_[tier]; }
  void announce_change() override { shared_storage_.whole_.announce_change(); }
  void loader_changed() override { announce_change(); }

 private:
  friend SharedStorage;
  using StorageSystem::client;
  void add_caches(TierId tier, Bytes size);

  SharedStorage& shared_storage_;
  JobReads reads_;
  std::vector<Bytes> wanted_;  // By tier, like the rest: of the data set, in a common cache.
  std::vector<Bytes> inherited_;
  std::vector<Bytes> cached_;
  std::vector<Bytes> reserved_;
};

}  // namespace clustersim
