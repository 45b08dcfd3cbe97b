//! Gives the machine the programs that its kernel asks for. A script can only name one that is already the host's.

use wardian_protocol::{ByteBuf, RefusalKind};

use super::driver::Driver;
use crate::engine::{LoadedProgram, ProgramWasm};
use crate::instance::Trap;
use crate::threads::workers;

impl Driver<'_> {
    pub(super) async fn provide_programs(&mut self) -> Result<(), Trap> {
        for (guest_id, name) in std::mem::take(&mut self.wanted_programs) {
            if self.stop.is_some() {
                break;
            }
            let Some(wasm) = self.state.use_program(&name, self.setup) else {
                self.refuse(guest_id, RefusalKind::Unknown, "this program is not in this build of Wardian".into());
                continue;
            };
            if !self.state.has_program(&name) {
                match self.load(wasm).await {
                    Ok(program) => self.state.provide(&name, &program).await?,
                    Err(why) => {
                        // The reason may name the host's files.
                        tracing::error!(target: "wardian", program = name, why, "a program cannot be loaded");
                        self.state.forget_program(&name);
                        self.refuse(guest_id, RefusalKind::Failed, "the host could not load it; tell the user".into());
                        continue;
                    }
                }
            }
            self.answer(guest_id, Ok(ByteBuf::new()));
        }
        Ok(())
    }

    /// A bundled program is compiled at its first use on a machine, and that time is not the script's.
    async fn load(&mut self, wasm: ProgramWasm) -> Result<LoadedProgram, String> {
        let engine = self.setup.engine.clone();
        if let Some(program) = engine.loaded_program(&wasm) {
            return Ok(program);
        }
        let loading = self.off_the_clock(workers::spawn(move || engine.load_program(&wasm))).await;
        loading.ok_or("the run was cancelled")?.map_err(|lost| lost.to_string())?
    }
}
