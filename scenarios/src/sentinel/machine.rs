//! The world's terminals behind the sentinel's traits, where production has tmux and files.

use std::cell::RefCell;
use std::io;
use std::time::SystemTime;

use redloop_harness::sentinel::{Event, Observation, Receipt, Records, SessionName, Sessions, Transition};
use redloop_sim::trace::Logged;
use redloop_sim::{Sight, Terminal, World};
use serde_json::json;

pub(super) struct Machine {
    pub world: World,
    posts: Vec<Post>,
}

/// One watched session.
pub(super) struct Post {
    name: SessionName,
    pub terminal: Terminal,
    pub receipts: RefCell<Vec<Receipt>>,
}

impl Machine {
    pub(super) fn new(world: World, terminals: Vec<Terminal>) -> Self {
        let post = |terminal: Terminal| {
            let name = terminal.name().try_into().expect("the world's names are valid");
            Post { name, terminal, receipts: RefCell::default() }
        };
        Self { world, posts: terminals.into_iter().map(post).collect() }
    }

    pub(super) fn post(&self, session: u32) -> &Post {
        &self.posts[session as usize - 1]
    }

    fn named(&self, name: &SessionName) -> &Post {
        self.posts.iter().find(|post| post.name == *name).expect("the sentinel keeps to the listed sessions")
    }
}

impl Sessions for &Machine {
    fn list(&self) -> Vec<SessionName> {
        self.posts.iter().map(|post| post.name.clone()).collect()
    }

    async fn observe(&self, session: &SessionName) -> io::Result<Option<Observation>> {
        let post = self.named(session);
        Ok(match post.terminal.look().await? {
            Sight::Stopped => None,
            Sight::Pane(capture) => Some(Observation::Pane(capture)),
            Sight::Receipts => Some(Observation::Receipts(post.receipts.borrow().clone())),
        })
    }

    async fn kill(&self, session: &SessionName) -> io::Result<()> {
        self.named(session).terminal.kill()
    }

    async fn clear_resume(&self, session: &SessionName) -> io::Result<()> {
        self.named(session).terminal.clear_resume();
        Ok(())
    }

    async fn spawn(&self, session: &SessionName, follow_up: Option<&str>) -> io::Result<()> {
        let post = self.named(session);
        post.receipts.take();
        post.terminal.spawn(follow_up).await
    }
}

impl Records for &Machine {
    fn now(&self) -> SystemTime {
        self.world.wall_clock()
    }

    fn audit(&self, event: &Event) {
        let name = json!(event.transition)["event"].as_str().unwrap_or_default().to_owned();
        let dropped =
            if let Transition::Respawning { dropped, .. } = &event.transition { dropped.clone() } else { Vec::new() };
        self.named(&event.session).terminal.log(Logged { name, kind: event.kind.clone(), dropped });
    }

    async fn escalate(&self, event: &Event) -> io::Result<()> {
        self.named(&event.session).terminal.page(&event.kind)
    }

    fn refreshes(&self, session: &SessionName) -> Vec<SystemTime> {
        self.named(session).terminal.refreshes(|times| times.clone())
    }

    fn save_refreshes(&self, session: &SessionName, times: Vec<SystemTime>) -> io::Result<()> {
        self.named(session).terminal.refreshes(|saved| *saved = times);
        Ok(())
    }
}
