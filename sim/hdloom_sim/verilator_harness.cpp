// Runs the accelerator under Verilator, with a memory that models the board's reported latency and bandwidth.
// It serves the requests of socket_device.py. verilator.py prepends the constants that are not defined here.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "Vtop.h"

namespace {

constexpr uint8_t kDecodeError = 3;
constexpr int kRegisterTimeoutCycles = 1000;

[[noreturn]] void exit_with_error(const char* message) {
    std::fprintf(stderr, "%s\n", message);
    std::exit(1);
}

struct Burst {
    uint8_t* data;  // the next beat's bytes, or null if the address is unmapped
    unsigned remaining_beats;
    uint64_t response_cycle;
};

struct Memory {
    std::map<uint32_t, std::vector<uint8_t>> regions;
    std::mt19937 rng{1};
    uint64_t current_cycle = 0;

    // Returns null unless one region holds all `size` bytes.
    uint8_t* translate_address(uint32_t address, uint64_t size) {
        auto next_region = regions.upper_bound(address);
        if (next_region == regions.begin()) return nullptr;
        auto& [start, bytes] = *--next_region;
        return address - start + size <= bytes.size() ? bytes.data() + (address - start) : nullptr;
    }

    uint64_t draw_response_cycle() {
        const bool is_slow = rng() % kMeanSlowBurstInterval == 0;
        return current_cycle + (is_slow ? kSlowBurstLatencyCycles : kMemoryLatencyCycles);
    }

    Burst make_burst(uint32_t address, unsigned beat_count) {
        if (address % kBeatBytes || address % 4096 + beat_count * kBeatBytes > 4096)
            exit_with_error("illegal burst: it is misaligned or crosses a 4 KiB boundary");
        return {translate_address(address, beat_count * kBeatBytes), beat_count, 0};
    }
};

// Each port's drive_inputs() sets the inputs for the next clock edge and records the transfers at that edge.
// This is valid because no output of the accelerator depends combinationally on an input.
struct ReadPort {
    CData &arvalid, &arready, &arlen;
    IData& araddr;
    CData &rvalid, &rready, &rlast, &rresp;
    QData& rdata;
    std::deque<Burst> bursts{};

    bool has_pending_beat(const Memory& memory) const {
        return !bursts.empty() && bursts.front().response_cycle <= memory.current_cycle;
    }

    void drive_inputs(Memory& memory, bool granted) {
        arready = bursts.size() < kMaxOutstandingBursts;
        if (arvalid && arready) {
            bursts.push_back(memory.make_burst(araddr, arlen + 1));
            bursts.back().response_cycle = memory.draw_response_cycle();
        }
        rvalid = granted;
        if (!granted) return;
        if (!rready) exit_with_error("RREADY is low: a read was issued with no buffer space for its data");
        Burst& burst = bursts.front();
        rresp = burst.data ? 0 : kDecodeError;
        if (burst.data) std::memcpy(&rdata, std::exchange(burst.data, burst.data + kBeatBytes), kBeatBytes);
        rlast = --burst.remaining_beats == 0;
        if (rlast) bursts.pop_front();
    }
};

struct WritePort {
    Vtop& top;
    std::deque<Burst> data_queue{}, response_queue{};

    bool has_pending_beat() const { return !data_queue.empty() && top.write_wvalid; }

    void drive_inputs(Memory& memory, bool granted) {
        top.write_awready = data_queue.size() + response_queue.size() < kMaxOutstandingBursts;
        if (top.write_awvalid && top.write_awready)
            data_queue.push_back(memory.make_burst(top.write_awaddr, top.write_awlen + 1));

        top.write_bvalid =
            !response_queue.empty() && response_queue.front().response_cycle <= memory.current_cycle;
        if (top.write_bvalid) {
            top.write_bresp = response_queue.front().data ? 0 : kDecodeError;
            if (top.write_bready) response_queue.pop_front();
        }

        top.write_wready = granted;
        if (!granted) return;
        Burst& burst = data_queue.front();
        if (burst.data)
            std::memcpy(std::exchange(burst.data, burst.data + kBeatBytes), &top.write_wdata, kBeatBytes);
        if (top.write_wlast != (--burst.remaining_beats == 0)) exit_with_error("WLAST does not match AWLEN");
        if (burst.remaining_beats) return;
        burst.response_cycle = memory.draw_response_cycle();
        response_queue.push_back(burst);
        data_queue.pop_front();
    }
};

#define READ_PORT(name)                                                               \
    ReadPort {                                                                        \
        top.name##_arvalid, top.name##_arready, top.name##_arlen, top.name##_araddr,  \
            top.name##_rvalid, top.name##_rready, top.name##_rlast, top.name##_rresp, \
            top.name##_rdata                                                          \
    }

struct Simulation {
    Vtop top;
    Memory memory;
    ReadPort read_ports[2] = {READ_PORT(read0), READ_PORT(read1)};
    WritePort write_port{top};
    int credit_bytes = 0;   // token bucket that limits the memory's bandwidth
    int priority_port = 0;  // round-robin arbiter's highest-priority port

    void step_clock() {
        // Less than one beat of credit carries over, so idle cycles never allow the limit to be exceeded.
        credit_bytes = std::min(credit_bytes, kBeatBytes - 1) + kMemoryBytesPerCycle;
        const bool requests[3] = {read_ports[0].has_pending_beat(memory),
                                  read_ports[1].has_pending_beat(memory), write_port.has_pending_beat()};
        bool grants[3] = {};
        for (int offset = 0, first_port = priority_port; offset < 3 && credit_bytes >= kBeatBytes; ++offset) {
            const int port = (first_port + offset) % 3;
            if (!requests[port]) continue;
            grants[port] = true;
            credit_bytes -= kBeatBytes;
            priority_port = (port + 1) % 3;
        }
        read_ports[0].drive_inputs(memory, grants[0]);
        read_ports[1].drive_inputs(memory, grants[1]);
        write_port.drive_inputs(memory, grants[2]);
        top.clk = 0;
        top.eval();
        top.clk = 1;
        top.eval();
        ++memory.current_cycle;
    }

    // Asserts `master_signal` until `slave_signal` is also high, and returns RDATA at that clock edge.
    uint32_t complete_handshake(CData& master_signal, const CData& slave_signal) {
        master_signal = 1;
        for (int cycle = 0; !slave_signal; ++cycle) {
            if (cycle == kRegisterTimeoutCycles) exit_with_error("a register access timed out");
            step_clock();
        }
        const uint32_t read_data = top.control_rdata;
        step_clock();
        master_signal = 0;
        return read_data;
    }

    uint32_t read_register(uint32_t address) {
        top.control_araddr = address;
        complete_handshake(top.control_arvalid, top.control_arready);
        return complete_handshake(top.control_rready, top.control_rvalid);
    }

    void write_register(uint32_t address, uint32_t value) {
        top.control_awaddr = address;
        top.control_wdata = value;
        complete_handshake(top.control_awvalid, top.control_awready);
        complete_handshake(top.control_wvalid, top.control_wready);
        complete_handshake(top.control_bready, top.control_bvalid);
    }

    bool has_burst_in_flight() const {
        return !read_ports[0].bursts.empty() || !read_ports[1].bursts.empty() ||
               !write_port.data_queue.empty();
    }

    Simulation() {
        top.control_arsize = top.control_awsize = 2;
        top.control_wstrb = 0xF;
        top.control_wlast = 1;
        top.rst = 1;
        step_clock();
        top.rst = 0;
    }
};

}  // namespace

int main() {
    static Simulation simulation;
    FILE* reply_stream = fdopen(0, "w");
    uint32_t request[3];
    while (std::fread(request, sizeof request, 1, stdin)) {
        const auto [operation, address, value] = request;
        uint32_t reply = 0;
        uint8_t* data = simulation.memory.translate_address(address, value);
        if (!data && (operation == WRITE_MEMORY || operation == READ_MEMORY))
            exit_with_error("no memory is mapped at the requested address");
        switch (operation) {
            case READ_REGISTER: reply = simulation.read_register(address); break;
            case WRITE_REGISTER: simulation.write_register(address, value); break;
            case WAIT_CYCLES: for (uint32_t cycle = 0; cycle < value; ++cycle) simulation.step_clock(); break;
            case RESIZE_REGION:
                if (simulation.has_burst_in_flight())
                    exit_with_error("memory was allocated or freed during a burst");
                if (value) simulation.memory.regions[address].resize(value);
                else simulation.memory.regions.erase(address);
                break;
            case WRITE_MEMORY: if (std::fread(data, 1, value, stdin) != value) return 1; break;
        }
        std::fwrite(&reply, sizeof reply, 1, reply_stream);
        if (operation == READ_MEMORY) std::fwrite(data, 1, value, reply_stream);
        std::fflush(reply_stream);
    }
}
