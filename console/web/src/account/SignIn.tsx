import { answer, api } from "../api/client";
import { useDraft } from "../ui/draft";
import { TextField } from "../ui/Fields";
import { Gate, GateForm } from "./Gate";
import { session } from "./session";

export function SignIn() {
  const { values, bind } = useDraft({ name: "", password: "" });
  return (
    <Gate title="Sign in">
      <GateForm
        verb="Sign in"
        action={async () => (session.value = await answer(api.POST("/session", { body: values })))}
      >
        <TextField required autofocus label="Name" autocomplete="username" {...bind("name")} />
        <TextField required type="password" label="Password" autocomplete="current-password" {...bind("password")} />
      </GateForm>
      <p class="muted small">No password, or forgotten it? Ask an administrator for a link.</p>
    </Gate>
  );
}
