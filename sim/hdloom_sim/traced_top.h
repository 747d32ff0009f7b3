// Replaces Verilator's Vtop.h in builds that write waveforms. The harness calls eval() once per clock edge.
#include <cstdlib>

#include "Vdesign.h"
#include "verilated_vcd_c.h"

class Vtop : public Vdesign {
    VerilatedVcdC vcd_writer;
    uint64_t time_ns = 0;

  public:
    Vtop() {
        Verilated::traceEverOn(true);
        trace(&vcd_writer, 99);
        vcd_writer.open(std::getenv("HDLOOM_WAVES"));
    }

    void eval() {
        Vdesign::eval();
        vcd_writer.dump(time_ns);
        time_ns += kHalfPeriodNs;
    }
};
